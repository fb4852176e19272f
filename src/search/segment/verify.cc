#include "search/segment/verify.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "search/segment/decoders.h"
#include "search/segment/format.h"
#include "search/segment/output.h"
#include "search/segment/posting_cursor.h"
#include "search/segment/source_store.h"
#include "search/segment/term_format.h"

namespace manx::search {
namespace {

constexpr std::size_t kSegmentHeaderBytes = kSegmentMagic.size() + sizeof kSegmentVersion;
constexpr std::size_t kFooterAndChecksumBytes = sizeof(SegmentFooter) + sizeof(std::uint64_t);
constexpr std::uint64_t kWordMax = std::numeric_limits<std::uint32_t>::max();
// Far above what a mapping gives out. A segment keeps a table by id.
constexpr FieldId kFieldIdMax = 1 << 16;
// A zstd block of four bytes gives at most 128 KiB.
constexpr std::uint64_t kExpansionMax = 1 << 15;

Failure DamagedFile(std::string_view name, std::string_view cause) {
  return Fail(ErrorCode::kCorrupt, "{} is damaged: {}", name, cause);
}

// Lets go of what it has read, so that only what queries need becomes resident.
std::uint64_t ChecksumOf(const storage::MappedFile& file, std::string_view bytes) {
  constexpr std::size_t kStepBytes = 16 * kChecksumChunkBytes;
  std::uint64_t checksum = 0;
  for (std::size_t offset = 0; offset < bytes.size(); offset += kStepBytes) {
    const std::string_view part = bytes.substr(offset, kStepBytes);
    checksum = ExtendChecksum(checksum, part);
    file.Release(part);
  }
  return checksum;
}

// All of a file before its field records, which let a decoder read past the end of any part.
struct SegmentBody {
  [[nodiscard]] bool Holds(std::uint64_t offset, std::uint64_t count, std::size_t item_bytes = 1) const {
    return offset <= bytes.size() && count <= (bytes.size() - offset) / item_bytes &&
           (item_bytes == 1 || offset % 8 == 0);
  }

  [[nodiscard]] bool HoldsNumbers(const NumbersRecord& record, std::uint64_t size) const {
    constexpr std::uint64_t kBlockSize = PackedNumbers::kBlockSize;
    const std::uint64_t blocks = size / kBlockSize + (size % kBlockSize > 0 ? 1 : 0);
    if (record.size != size || !Holds(record.data, 0) || !Holds(record.blocks, blocks, sizeof(PackedNumbers::Block))) {
      return false;
    }
    const PackedNumbers numbers = record.In(start);
    for (std::uint64_t first = 0; first < size; first += kBlockSize) {
      const PackedNumbers::Block& block = numbers.blocks()[first / kBlockSize];
      const std::uint64_t count = std::min(size - first, kBlockSize);
      if ((block.bits > 56 && block.bits != 64) || !Holds(record.data + block.offset, (count * block.bits + 7) / 8)) {
        return false;
      }
      std::int64_t min = numbers[first];
      std::int64_t max = min;
      for (std::uint64_t i = first; i < first + count; ++i) {
        min = std::min(min, numbers[i]);
        max = std::max(max, numbers[i]);
      }
      if (min != block.min || max != block.max) return false;
    }
    return true;
  }

  const char* start;
  std::string_view bytes;
  std::uint32_t doc_count;
};

bool AreSoundSources(const SegmentBody& body, const SourcesRecord& record) {
  if (!body.HoldsNumbers(record.frames, std::uint64_t{body.doc_count} + 1) ||
      !body.Holds(record.groups, record.group_count, sizeof(SourceGroupRecord))) {
    return false;
  }
  const PackedNumbers frames = record.frames.In(body.start);
  for (std::uint64_t i = 0; i < frames.size(); ++i) {
    if (!body.Holds(static_cast<std::uint64_t>(frames[i]), 0) || (i > 0 && frames[i] <= frames[i - 1])) return false;
  }
  DocId end = 0;
  for (std::uint64_t i = 0; i < record.group_count; ++i) {
    const auto group = LoadBytes<SourceGroupRecord>(body.start + record.groups + i * sizeof(SourceGroupRecord));
    if (group.doc_end < end || !body.Holds(group.dictionary, group.dictionary_bytes)) return false;
    end = group.doc_end;
  }
  const auto store = SourceStore::Open(body.start, record);
  if (end != body.doc_count || !store) return false;
  for (DocId doc = 0; doc < body.doc_count; ++doc) {
    if ((*store)->SourceBytes(doc) / kExpansionMax > (*store)->Frame(doc).size()) return false;
  }
  return true;
}

// Up to 57 bits from `bit` on, which lies within `bytes` or at their end.
std::uint64_t PlainBits(std::string_view bytes, std::uint64_t bit, std::uint64_t count) {
  return LoadBytes<std::uint64_t>(bytes.begin() + bit / 8) >> bit % 8 & ((std::uint64_t{1} << count) - 1);
}

// Reads a run's running sums, each at most kWordMax.
bool TakeRunSums(ByteReader& in, std::span<std::uint64_t> sums) {
  const std::uint32_t head = in.Fixed<std::uint8_t>();
  const std::string_view bytes = in.Bytes(head > kRunBitsMax ? head - kRunBitsMax : (sums.size() * head + 7) / 8);
  if (!in.ok()) return false;
  if (head <= kRunBitsMax) {
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = sum += PlainBits(bytes, i * head, head) + 1;
    return sum <= kWordMax;
  }
  std::size_t count = 0;
  for (std::uint64_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    if (PlainBits(bytes, bit, 1) == 0) continue;
    if (count == sums.size()) return false;
    sums[count++] = bit + 1;
  }
  return count == sums.size() && bytes.back() != 0;
}

// `ends` are the running sums of a block's frequencies.
bool AreSoundPositions(ByteReader in, std::span<const std::uint64_t> ends) {
  const std::uint64_t head = in.Varint();
  const std::uint64_t order = head % (1U << kPositionOrderBits);
  const std::string_view unary = in.Bytes(head >> kPositionOrderBits);
  const std::string_view low = in.rest();
  std::uint64_t unary_bit = 0;
  std::uint64_t low_bit = 0;
  std::uint64_t code = 0;
  for (const std::uint64_t end : ends) {
    for (std::uint64_t position = 0; code < end; ++code) {
      if (unary_bit >= 8 * unary.size()) return false;
      const auto zeros = static_cast<std::uint64_t>(std::countr_zero(PlainBits(unary, unary_bit, 33)));
      const std::uint64_t bits = zeros + order;
      if (bits > 32 || low_bit + bits > 8 * low.size()) return false;
      position += PlainBits(low, low_bit, bits) + (std::uint64_t{1} << bits) - (std::uint64_t{1} << order);
      if (position > kWordMax) return false;
      unary_bit += zeros + 1;
      low_bit += bits;
    }
  }
  return unary_bit <= 8 * unary.size();
}

// Each step relies on those before it.
class FieldVerifier {
 public:
  FieldVerifier(const SegmentBody& body, const FieldRecord& record)
      : body_(body), record_(record), is_text_(record.kind == static_cast<std::uint32_t>(FieldKind::kText)) {}

  bool IsSound() {
    if (!HoldsParts()) return false;
    field_ = SegmentField(body_.start, record_, body_.doc_count);
    return HasSoundDocuments() && HasSoundTerms();
  }

  [[nodiscard]] const SegmentField& field() const { return field_; }

 private:
  [[nodiscard]] std::uint64_t TermBlocks() const {
    return (record_.term_count + TermDictionary::kBlockSize - 1) / TermDictionary::kBlockSize;
  }

  [[nodiscard]] bool HoldsParts() const {
    const std::uint64_t docs = body_.doc_count;
    constexpr auto kNumber = static_cast<std::uint32_t>(FieldKind::kNumber);
    if (record_.kind > kNumber || record_.term_count > (record_.kind == kNumber ? 0 : kWordMax / 2) ||
        !body_.Holds(record_.postings, 0) || !body_.Holds(record_.terms, 0) ||
        !body_.Holds(record_.term_index, TermBlocks(), 2 * sizeof(std::uint64_t)) ||
        (record_.present != 0 && !body_.Holds(record_.present, (docs + 63) / 64 + 1, sizeof(std::uint64_t)))) {
      return false;
    }
    if (is_text_) return body_.Holds(record_.norms, docs) && body_.HoldsNumbers(record_.extra_tokens, docs);
    const bool dense = record_.doc_count == docs && record_.token_count == docs;
    return body_.HoldsNumbers(record_.values, record_.token_count) &&
           body_.HoldsNumbers(record_.starts, dense ? 0 : docs + 1);
  }

  [[nodiscard]] bool HasSoundValues(DocId doc, std::uint64_t begin) const {
    const ValueColumn::Range range = field_.column().RangeOf(doc);
    const PackedNumbers& values = field_.column().values();
    if (range.begin != begin || range.end < begin || range.end > values.size()) return false;
    const bool is_keyword = field_.kind() == FieldKind::kKeyword;
    for (std::uint64_t i = begin; i < range.end; ++i) {
      if (is_keyword && static_cast<std::uint64_t>(values[i]) >= record_.term_count) return false;
      if (i > begin && values[i] < values[i - 1]) return false;
    }
    return true;
  }

  [[nodiscard]] bool HasSoundLength(DocId doc) const {
    const std::int64_t extra = record_.extra_tokens.In(body_.start)[doc];
    const std::int64_t rounded = LengthOfNorm(field_.norms()[doc]);
    return extra >= -rounded && extra <= std::int64_t{kWordMax} - rounded;
  }

  [[nodiscard]] bool HasSoundDocuments() const {
    SegmentField::Totals totals;
    std::uint32_t present_count = 0;
    for (DocId doc = 0; doc < body_.doc_count; ++doc) {
      if (is_text_ ? !HasSoundLength(doc) : !HasSoundValues(doc, totals.token_count)) return false;
      const std::uint32_t tokens = field_.TokenCount(doc);
      if (tokens > 0 && !field_.Has(doc)) return false;
      present_count += field_.Has(doc) ? 1 : 0;
      totals.doc_count += tokens > 0 ? 1 : 0;
      totals.token_count += tokens;
    }
    Bitmap present(body_.doc_count);
    field_.MarkPresent(present);
    return present.Count() == present_count && present_count == record_.present_count &&
           totals.doc_count == record_.doc_count && totals.token_count == record_.token_count;
  }

  // Spells the next entry's term over the one before, which it must be above.
  static bool TakeTerm(ByteReader& in, std::uint64_t ordinal, std::string& term) {
    const auto lengths = in.Fixed<std::uint8_t>();
    std::size_t shared_bytes = lengths >> 4;
    std::size_t suffix_bytes = lengths & 15;
    if (shared_bytes == kTermLengthEscape) shared_bytes += in.Varint();
    if (suffix_bytes == kTermLengthEscape) suffix_bytes += in.Varint();
    const std::string_view suffix = in.Bytes(suffix_bytes);
    if (shared_bytes > term.size()) return false;
    const std::string_view replaced = std::string_view(term).substr(shared_bytes);
    const bool starts_block = ordinal % TermDictionary::kBlockSize == 0;
    if ((starts_block ? shared_bytes : SharedBytes(suffix, replaced)) > 0 || (ordinal > 0 && suffix <= replaced)) {
      return false;
    }
    term.replace(shared_bytes, replaced.size(), suffix);
    return true;
  }

  // Once its entries are known to be whole, the dictionary's own cursor reads them.
  [[nodiscard]] bool HasWholeEntries() const {
    std::string term;
    ByteReader in({});
    for (std::uint64_t ordinal = 0; ordinal < record_.term_count; ++ordinal) {
      const bool starts_block = ordinal % TermDictionary::kBlockSize == 0;
      const char* prefix = body_.start + record_.term_index + 8 * (ordinal / TermDictionary::kBlockSize);
      if (starts_block) {
        const auto offset = LoadBytes<std::uint64_t>(prefix + 8 * TermBlocks());
        if (offset > body_.bytes.size() - record_.terms) return false;
        in = ByteReader(body_.bytes.substr(record_.terms + offset));
        in.Varint();
      }
      if (!TakeTerm(in, ordinal, term)) return false;
      if (starts_block && LoadBytes<std::uint64_t>(prefix) != TermPrefix(term)) return false;
      const std::uint64_t code = in.Varint();
      if (code % 2 == 0 && (code == 0 || code / 2 > body_.doc_count || in.Varint() == 0)) return false;
      if (code % 2 == 0 ? code == 2 : is_text_) in.Varint();
      if (!in.ok()) return false;
    }
    return true;
  }

  bool HasSoundTerms() {
    if (!HasWholeEntries()) return false;
    if (field_.kind() == FieldKind::kKeyword) terms_met_.resize(body_.doc_count);
    std::uint64_t offset = 0;
    for (TermCursor terms(field_.terms()); terms.Next();) {
      const TermInfo& term = terms.info();
      if (term.postings_offset != offset || !body_.Holds(record_.postings + offset, term.postings_bytes)) return false;
      const std::string_view postings = body_.bytes.substr(record_.postings + offset, term.postings_bytes);
      if (postings.empty() ? !CountPosting(term, term.only_doc, 1) : !HasSoundPostings(term, postings)) return false;
      offset += postings.size();
    }
    return field_.kind() == FieldKind::kNumber || tokens_ == record_.token_count;
  }

  // Whether the document's own data agree.
  bool CountPosting(const TermInfo& term, std::uint64_t doc, std::uint64_t frequency) {
    if (doc >= body_.doc_count || (term.doc_count == 1 && doc != term.only_doc)) return false;
    tokens_ += frequency;
    if (is_text_) return frequency <= field_.TokenCount(static_cast<DocId>(doc));
    // Terms come in the order of a document's ordinals.
    const ValueColumn::Range range = field_.column().RangeOf(static_cast<DocId>(doc));
    const std::uint32_t place = terms_met_[doc]++;
    return place < range.size() && field_.column().values()[range.begin + place] == term.ordinal;
  }

  bool HasSoundPostings(const TermInfo& term, std::string_view postings) {
    const std::size_t blocks = (term.doc_count + kPostingBlockSize - 1) / kPostingBlockSize;
    const std::size_t skip_count = blocks == 1 ? 0 : is_text_ ? 3 * blocks + 2 : 2 * blocks;
    if (skip_count > postings.size() / sizeof(std::uint32_t)) return false;
    postings.remove_suffix(skip_count * sizeof(std::uint32_t));
    const auto skip = [&](std::size_t index) { return LoadBytes<std::uint32_t>(postings.end() + 4 * index); };
    const auto from = [&](std::uint64_t offset) {
      return ByteReader(postings.substr(std::min(offset, postings.size())));
    };
    for (std::size_t i = 2 * blocks + 1; i < skip_count; ++i) {
      if (skip(i) > postings.size() || skip(i) <= skip(i - 1) || (skip(i) - skip(i - 1)) % sizeof(Impact) != 0) {
        return false;
      }
    }
    std::uint64_t docs_before = 0;
    std::array<std::uint64_t, kPostingBlockSize> doc_room;
    std::array<std::uint64_t, kPostingBlockSize> end_room;
    for (std::size_t block = 0; block < blocks; ++block) {
      const std::size_t size = std::min<std::size_t>(term.doc_count - block * kPostingBlockSize, kPostingBlockSize);
      const std::span<std::uint64_t> sums(doc_room.data(), size);
      const std::span<std::uint64_t> ends(end_room.data(), size);
      ByteReader in = from(blocks == 1 ? 0 : skip(blocks + block));
      if (!TakeRunSums(in, sums)) return false;
      if (is_text_) {
        if (!TakeRunSums(in, ends)) return false;
        const ByteReader positions = blocks == 1 ? in : from(in.Varint());
        if (!in.ok() || !AreSoundPositions(positions, ends)) return false;
      }
      for (std::size_t i = 0; i < size; ++i) {
        const std::uint64_t frequency = is_text_ ? ends[i] - (i == 0 ? 0 : ends[i - 1]) : 1;
        if (!CountPosting(term, docs_before + sums[i] - 1, frequency)) return false;
      }
      docs_before += sums.back();
      if (blocks > 1 && skip(block) != docs_before - 1) return false;
    }
    return true;
  }

  const SegmentBody& body_;
  const FieldRecord record_;
  const bool is_text_;
  SegmentField field_;
  std::uint64_t tokens_ = 0;              // In the postings so far.
  std::vector<std::uint32_t> terms_met_;  // Of a keyword field, by document.
};

}  // namespace

Status VerifyChecksum(const storage::MappedFile& file, std::string_view name) {
  const std::string_view bytes = file.bytes();
  if (bytes.size() < kSegmentHeaderBytes + kFooterAndChecksumBytes) {
    return DamagedFile(name, "it is too short for a segment");
  }
  if (!bytes.starts_with(kSegmentMagic)) return DamagedFile(name, "it does not start as a segment does");
  const std::string_view content = bytes.substr(0, bytes.size() - sizeof(std::uint64_t));
  if (ChecksumOf(file, content) != LoadBytes<std::uint64_t>(bytes.data() + content.size())) {
    return DamagedFile(name, "its checksum does not match");
  }
  const auto version = LoadBytes<std::uint64_t>(bytes.data() + kSegmentMagic.size());
  if (version != kSegmentVersion) {
    return Fail(ErrorCode::kCorrupt, "{} has segment format {}, and this program reads format {}", name, version,
                kSegmentVersion);
  }
  return {};
}

Status VerifyStructure(std::string_view file, std::string_view name) {
  if (file.size() < kFooterAndChecksumBytes) return DamagedFile(name, "it is too short for a segment");
  file.remove_suffix(kFooterAndChecksumBytes);
  const auto footer = LoadBytes<SegmentFooter>(file.end());
  if (footer.field_count < kBuiltInFieldCount || footer.field_count > file.size() / sizeof(FieldRecord)) {
    return DamagedFile(name, "its list of fields does not fit");
  }
  file.remove_suffix(footer.field_count * sizeof(FieldRecord));
  const SegmentBody body{file.begin(), file, footer.doc_count};
  if (!AreSoundSources(body, footer.sources)) return DamagedFile(name, "its sources are malformed");
  FieldId id_min = 0;
  for (std::uint32_t index = 0; index < footer.field_count; ++index) {
    const auto record = LoadBytes<FieldRecord>(file.end() + index * sizeof(FieldRecord));
    FieldVerifier verifier(body, record);
    const SegmentField& field = verifier.field();
    bool is_sound = verifier.IsSound();
    if (index < kBuiltInFieldCount) {
      is_sound &= field.kind() == (index == 0 ? FieldKind::kKeyword : FieldKind::kNumber) && field.column().dense();
    } else {
      is_sound &= record.id >= id_min && record.id <= kFieldIdMax;
      id_min = record.id + 1;
    }
    if (!is_sound) return DamagedFile(name, fmt::format("its field at place {} is malformed", index));
  }
  return {};
}

}  // namespace manx::search
