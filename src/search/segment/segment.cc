#include "search/segment/segment.h"

#include <atomic>
#include <utility>

#include "base/bytes.h"
#include "search/segment/format.h"
#include "search/segment/posting_cursor.h"
#include "search/segment/source_store.h"
#include "search/segment/verify.h"

namespace manx::search {

Segment::Segment() = default;
Segment::~Segment() = default;

Result<std::shared_ptr<const Segment>> Segment::Open(const storage::Path& file, const storage::FileMapper& map) {
  MANX_ASSIGN(auto mapped, map(file));
  return Load(std::move(mapped), file.string());
}

Result<std::shared_ptr<const Segment>> Segment::FromBytes(Buffer bytes, std::string name) {
  return Load(storage::HoldInMemory(std::move(bytes)), std::move(name));
}

Result<std::shared_ptr<const Segment>> Segment::Load(std::unique_ptr<const storage::MappedFile> file,
                                                     std::string name) {
  MANX_TRY(VerifyChecksum(*file, name));
  const std::string_view bytes = file->bytes();
  const std::size_t footer_offset = bytes.size() - sizeof(SegmentFooter) - sizeof(std::uint64_t);
  const auto footer = LoadBytes<SegmentFooter>(bytes.data() + footer_offset);
  if (footer.field_count < kBuiltInFieldCount || footer.field_count > footer_offset / sizeof(FieldRecord)) {
    return Fail(ErrorCode::kCorrupt, "{} is damaged: its list of fields does not fit", name);
  }
  const auto field_at = [&](std::uint32_t index) {
    const char* record = bytes.data() + footer_offset - (footer.field_count - index) * sizeof(FieldRecord);
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the record holds the offsets and sizes.
    return SegmentField(bytes.data(), LoadBytes<FieldRecord>(record), footer.doc_count);
  };

  static std::atomic<std::uint64_t> opened_count{0};
  std::shared_ptr<Segment> segment(new Segment);
  segment->unique_id_ = ++opened_count;
  segment->doc_count_ = footer.doc_count;
  segment->ids_ = field_at(0);
  segment->versions_ = field_at(1);
  segment->seq_nos_ = field_at(2);
  for (std::uint32_t index = kBuiltInFieldCount; index < footer.field_count; ++index) {
    segment->fields_.push_back(field_at(index));
  }

  SegmentBytes& sizes = segment->bytes_;
  sizes.sources = footer.sources.bytes;
  sizes.ids = segment->ids_.bytes().total();
  sizes.versions = segment->versions_.bytes().total() + segment->seq_nos_.bytes().total();
  sizes.other = bytes.size() - sizes.sources - sizes.ids - sizes.versions;
  if (!segment->fields_.empty()) segment->by_id_.resize(std::size_t{segment->fields_.back().id()} + 1);
  for (const SegmentField& field : segment->fields_) {
    segment->by_id_[field.id()] = &field;
    sizes.other -= field.bytes().total();
  }

  auto sources = SourceStore::Open(bytes.data(), footer.sources);
  if (!sources) return Within(name, sources.error());
  segment->sources_ = std::move(*sources);
  segment->file_ = std::move(file);
  segment->name_ = std::move(name);
  return segment;
}

std::optional<DocId> Segment::FindId(std::string_view id) const {
  const std::optional<TermInfo> term = ids_.terms().Find(id);
  if (!term) return std::nullopt;
  if (term->doc_count == 1) return term->only_doc;
  const PostingCursor cursor(ids_, *term);
  return cursor.BlockLast(cursor.block_count() - 1);
}

void Segment::AppendId(DocId doc, Buffer& out) const {
  ids_.terms().AppendTerm(static_cast<std::uint32_t>(ids_.column().values()[doc]), out);
}

Status Segment::AppendSource(DocId doc, Buffer& out) const {
  const Status status = sources_->Append(doc, out);
  if (!status) return Within(name_, status.error());
  return {};
}

void Segment::Prefetch(DocId doc) const {
  sources_->Prefetch(doc);
  ids_.terms().Prefetch(static_cast<std::uint32_t>(ids_.column().values()[doc]));
}

}  // namespace manx::search
