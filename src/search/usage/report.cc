#include "search/usage/report.h"

#include <algorithm>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/hash.h"
#include "search/index/field_usage.h"
#include "search/index/index.h"
#include "search/index/raw_json.h"
#include "search/mapping/mapping.h"
#include "search/segment/segment.h"

namespace manx::search {
namespace {

constexpr std::uint64_t kSampleDocuments = 1000;
constexpr std::uint64_t kSampleBytesMax = std::uint64_t{32} << 20;

// By FieldUse.

JsonWriter& WriteCount(JsonWriter& out, std::string_view key, std::uint64_t count) {
  return out.Key(key).Int(static_cast<std::int64_t>(count));
}

// How much of the sources' text each field takes.
class SourceShares {
 public:
  explicit SourceShares(const Mapping& mapping) : mapping_(mapping), bytes_(mapping.fields().size()) {}

  Status Sample(const Snapshot& snapshot, std::uint64_t documents) {
    Buffer source;
    for (std::uint64_t i = 0; i < std::min(documents, kSampleDocuments) && total_ < kSampleBytesMax; ++i) {
      // A fixed stride could fall in step with the data.
      std::uint64_t place = documents <= kSampleDocuments ? i : HashBytes(BytesOf(i)) % documents;
      auto entry = snapshot.segments.begin();
      for (; place >= entry->segment->doc_count(); ++entry) place -= entry->segment->doc_count();
      source.Clear();
      MANX_TRY(entry->segment->AppendSource(static_cast<DocId>(place), source));
      total_ += source.size();
      Walk(source.view(), "");
    }
    return {};
  }

  [[nodiscard]] double Of(FieldId field) const {
    return total_ == 0 ? 0 : static_cast<double>(bytes_[field]) / static_cast<double>(total_);
  }

 private:
  void Walk(std::string_view container, const std::string& prefix) {
    for (const RawMember& member : RawMembers(container)) {
      const bool is_item = member.key.empty();
      const std::string path = is_item ? prefix : prefix + Unquote(member.key);
      if (const Field* field = is_item ? nullptr : mapping_.Find(path)) {
        bytes_[field->id] += member.key.size() + member.value.size();
      } else if (member.value.starts_with('{') || member.value.starts_with('[')) {
        Walk(member.value, is_item ? path : path + '.');
      }
    }
  }

  const Mapping& mapping_;
  std::vector<std::uint64_t> bytes_;
  std::uint64_t total_ = 0;
};

struct FieldRow {
  const Field* field = nullptr;
  FieldBytes bytes;
  std::uint64_t source_bytes = 0;
};

void WriteField(const FieldRow& row, const Snapshot& snapshot, JsonWriter& out) {
  const Field& field = *row.field;
  const auto& protection = snapshot.mapping->protection();
  out.BeginObject().Key("name").String(field.name).Key("type").String(field.type_name);
  WriteCount(out, "bytes", row.bytes.total()).Key("parts").BeginObject();
  WriteCount(out, "terms", row.bytes.terms);
  WriteCount(out, "postings", row.bytes.postings);
  WriteCount(out, "positions", row.bytes.positions);
  WriteCount(out, "norms", row.bytes.norms);
  WriteCount(out, "values", row.bytes.values).EndObject();
  WriteCount(out, "source_bytes", row.source_bytes).Key("uses").BeginObject();
  bool used = protection && protection->container_field == field.id;
  for (std::size_t use = 0; use < kFieldUses; ++use) {
    const std::uint64_t count = snapshot.usage->Count(field.id, static_cast<FieldUse>(use));
    WriteCount(out, kFieldUseNames[use], count);
    used |= count > 0;
  }
  out.EndObject().Key("unused").Bool(!used).EndObject();
}

}  // namespace

Status WriteUsage(const Snapshot& snapshot, JsonWriter& out) {
  const IndexSize size = IndexSize::Of(snapshot);
  SourceShares shares(*snapshot.mapping);
  MANX_TRY(shares.Sample(snapshot, size.documents + size.deleted));
  std::vector<FieldRow> rows(snapshot.mapping->fields().size());
  SegmentBytes shared;
  for (const LiveSegment& entry : snapshot.segments) {
    shared.sources += entry.segment->bytes().sources;
    shared.ids += entry.segment->bytes().ids;
    shared.versions += entry.segment->bytes().versions;
    shared.other += entry.segment->bytes().other;
    for (const SegmentField& field : entry.segment->fields()) {
      FieldBytes& sum = rows[field.id()].bytes;
      sum.terms += field.bytes().terms;
      sum.postings += field.bytes().postings;
      sum.positions += field.bytes().positions;
      sum.norms += field.bytes().norms;
      sum.values += field.bytes().values;
    }
  }
  for (const Field& field : snapshot.mapping->fields()) {
    rows[field.id].field = &field;
    rows[field.id].source_bytes = static_cast<std::uint64_t>(shares.Of(field.id) * static_cast<double>(shared.sources));
  }
  std::ranges::stable_sort(rows, std::greater(), [](const FieldRow& row) { return row.bytes.total(); });

  WriteCount(out.BeginObject(), "documents", size.documents);
  WriteCount(out, "deleted", size.deleted);
  WriteCount(out, "segments", size.segments);
  WriteCount(out, "searches", snapshot.usage->searches());
  WriteCount(out, "bytes", size.bytes).Key("parts").BeginObject();
  WriteCount(out, "sources", shared.sources);
  WriteCount(out, "ids", shared.ids);
  WriteCount(out, "versions", shared.versions);
  WriteCount(out, "other", shared.other).EndObject().Key("fields").BeginArray();
  for (const FieldRow& row : rows) WriteField(row, snapshot, out);
  out.EndArray().EndObject();
  return {};
}

}  // namespace manx::search
