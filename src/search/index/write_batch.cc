#include "search/index/write_batch.h"

#include <limits>
#include <utility>

#include "search/fault.h"
#include "search/index/names.h"
#include "search/index/raw_json.h"

namespace manx::search {
namespace {

// Updates could otherwise grow a source without end, and `limits` admits bodies that no log record or segment holds.
constexpr std::size_t kSourceBytesMax = std::size_t{100} << 20;

Failure TooLarge(std::string_view id) {
  return Refuse(kIllegalArgument, "[{}]: the document would be larger than {} bytes", id, kSourceBytesMax);
}

// The version that the write gives the id.
Result<std::int64_t> Judge(const Write& write, const IdState& state) {
  const WriteGuard& guard = write.guard;
  if (write.kind == WriteKind::kCreate && state.exists) {
    return Refuse(kVersionConflict, "[{}]: version conflict, document already exists (current version [{}])", write.id,
                  state.version.value_or(0));
  }
  if (guard.kind == WriteGuard::Kind::kSeqNo &&
      (!state.exists || state.seq_no != guard.number || guard.primary_term != kPrimaryTerm)) {
    return Refuse(kVersionConflict, "[{}]: version conflict, required seqNo [{}], primary term [{}]. {}", write.id,
                  guard.number, guard.primary_term,
                  state.exists
                      ? fmt::format("current document has seqNo [{}] and primary term [{}]", state.seq_no, kPrimaryTerm)
                      : "but no document was found");
  }
  if (guard.kind == WriteGuard::Kind::kExternal || guard.kind == WriteGuard::Kind::kExternalOrEqual) {
    const bool takes_equal = guard.kind == WriteGuard::Kind::kExternalOrEqual;
    if (!state.version || *state.version < guard.number || (takes_equal && *state.version == guard.number)) {
      return guard.number;
    }
    return Refuse(kVersionConflict, "[{}]: version conflict, current version [{}] is higher {} the one provided [{}]",
                  write.id, *state.version, takes_equal ? "than" : "or equal to", guard.number);
  }
  if (state.version == std::numeric_limits<std::int64_t>::max()) {
    return Refuse(kVersionConflict, "[{}]: version conflict, the current version is the highest there is", write.id);
  }
  return state.version.value_or(0) + 1;
}

template <typename T>
void AppendAll(std::vector<T>& to, const std::vector<T>& from) {
  to.insert(to.end(), from.begin(), from.end());
}

template <typename T>
void AssignPart(std::vector<T>& to, const std::vector<T>& from, std::size_t begin, std::size_t end) {
  to.assign(from.data() + begin, from.data() + end);
}

}  // namespace

WriteBatch::WriteBatch(const Contents& contents)
    : contents_(contents), mapping_(contents.mapping), next_seq_no_(contents.next_seq_no) {}

Result<Written> WriteBatch::Add(const Write& write) {
  MANX_TRY(CheckId(write.id));
  const auto found = latest_.find(write.id);
  const Staged* earlier = found == latest_.end() ? nullptr : &staged_[found->second];
  const IdState state = earlier == nullptr ? contents_.Find(write.id)
                                           : IdState{earlier->entry.kind == LogEntry::Kind::kPut,
                                                     earlier->entry.version, earlier->entry.seq_no};
  const bool updates = write.kind == WriteKind::kUpdate;
  if (updates && !state.exists && write.upsert.empty()) {
    return Refuse(kDocumentMissing, "[{}]: document missing", write.id);
  }
  MANX_ASSIGN(const std::int64_t version, Judge(write, state));

  LogEntry entry{LogEntry::Kind::kPut, write.id, version, next_seq_no_, updates ? write.upsert : write.source};
  WriteEffect effect = state.exists ? WriteEffect::kUpdated : WriteEffect::kCreated;
  if (updates && state.exists) {
    MANX_ASSIGN(const auto merged, Merge(write, earlier));
    if (!merged) return Written{WriteEffect::kNoop, version - 1, state.seq_no};
    entry.content = *merged;
  }
  if (write.kind == WriteKind::kDelete) {
    entry.kind = LogEntry::Kind::kDelete;
    entry.content = {};
    effect = state.exists ? WriteEffect::kDeleted : WriteEffect::kNotFound;
  } else if (entry.content.size() > kSourceBytesMax) {
    return TooLarge(write.id);
  } else {
    Status analysed = Analyse(entry.content);
    // Nothing else bounds the merged sources of updates that fail.
    if (!analysed && updates && state.exists) merged_sources_.pop_back();
    MANX_TRY(std::move(analysed));
  }
  entry.AppendTo(record_);
  latest_.insert_or_assign(write.id, staged_.size());
  staged_.push_back({entry, state.address, analysed_.fields.size(), analysed_.occurrences.size(),
                     analysed_.numbers.size(), analysed_.terms.size()});
  return Written{effect, version, next_seq_no_++};
}

Result<std::optional<std::string_view>> WriteBatch::Merge(const Write& update, const Staged* earlier) {
  Buffer stored;
  if (earlier == nullptr) MANX_TRY(contents_.AppendSource(update.id, stored));
  Buffer merged;
  const bool changes = MergeObjects(earlier == nullptr ? stored.view() : earlier->entry.content, update.source, merged);
  if (!changes && update.detects_noop) return std::nullopt;
  if (merged.size() > kSourceBytesMax) return TooLarge(update.id);
  return merged_sources_.emplace_back(std::move(merged)).view();
}

Status WriteBatch::Analyse(std::string_view source) {
  MANX_ASSIGN(mapping_, ParseDocument(mapping_, source, scratch_));
  AppendAll(analysed_.fields, scratch_.fields);
  AppendAll(analysed_.occurrences, scratch_.occurrences);
  AppendAll(analysed_.numbers, scratch_.numbers);
  analysed_.terms.Append(scratch_.terms.view());
  return {};
}

void WriteBatch::ApplyTo(Contents& contents, SteadyTime now) {
  contents.mapping = mapping_;
  const Staged start{};
  const Staged* before = &start;
  for (const Staged& staged : staged_) {
    AssignPart(scratch_.fields, analysed_.fields, before->fields_end, staged.fields_end);
    AssignPart(scratch_.occurrences, analysed_.occurrences, before->occurrences_end, staged.occurrences_end);
    AssignPart(scratch_.numbers, analysed_.numbers, before->numbers_end, staged.numbers_end);
    scratch_.terms.Clear();
    scratch_.terms.Append(analysed_.terms.view().substr(before->terms_end, staged.terms_end - before->terms_end));
    contents.Apply(staged.entry, scratch_, staged.replaced, now);
    before = &staged;
  }
}

}  // namespace manx::search
