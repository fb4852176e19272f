// Commits and merges. Both do their long work without the writer's lock.
#include <algorithm>
#include <set>
#include <utility>

#include "base/logging.h"
#include "search/fault.h"
#include "search/index/index_state.h"
#include "search/mapping/mapping.h"
#include "search/segment/merge.h"
#include "search/segment/segment.h"
#include "storage/checked_file.h"
#include "storage/log_rewrite.h"

namespace manx::search {
namespace {

using std::chrono::seconds;

constexpr seconds kCommitWhenIdle{3};
constexpr seconds kCommitAtLatest{60};
constexpr seconds kSaveUsageEvery{5};
constexpr seconds kForgetTombstonesEvery{1};
constexpr seconds kPauseAfterFailure{10};
// Past these the writers do the upkeep themselves, which slows them to its pace.
constexpr std::uint64_t kLogBuffersMax = 4;
constexpr std::size_t kSegmentsMax = 128;

Result<std::shared_ptr<const Segment>> Save(const Segment& segment, const IndexOptions& options,
                                            const storage::Path& path) {
  MANX_ASSIGN(const auto file, options.files.Open(path, storage::Access::kWrite));
  MANX_TRY(file->Truncate(0));
  MANX_TRY(file->Write(0, segment.file().bytes()));
  MANX_TRY(file->Sync());
  return Segment::Open(path, options.map);
}

// Whether it failed for another reason than the index's end.
template <typename T>
bool Reported(const Result<T>& result, std::string_view work, std::string_view index) {
  if (result || result.error().code == ErrorCode::kUnavailable ||
      Describe(result.error()).type == kIndexNotFound.type) {
    return false;
  }
  LogWarning("cannot {} the index '{}', and will try again: {}", work, index, result.error().message);
  return true;
}

}  // namespace

Status LocalIndex::State::Commit() {
  const std::lock_guard commit_lock(commit_mutex);
  std::unique_lock lock(write_mutex);
  MANX_TRY(CheckOpen());
  if (first_uncommitted.load() == kNever) {
    lock.unlock();
    return SaveUsage();
  }
  MANX_TRY(Spill());
  MANX_TRY(log->Roll());
  contents.list.Freeze();
  const std::vector<ListedSegment> segments = contents.list.segments();
  CommitPoint point{log->end(),
                    contents.next_seq_no,
                    next_segment,
                    contents.mapping->Encode(),
                    settings.Get()->Encode(),
                    contents.tombstones.Encode()};
  const std::uint64_t committed_bytes = log_bytes;
  const Instant since = first_uncommitted.exchange(kNever);
  lock.unlock();

  Status saved = [&]() -> Status {
    for (const ListedSegment& entry : segments) {
      point.segments.push_back({entry.number, entry.live});
      if (entry.saved) continue;
      MANX_ASSIGN(auto segment, Save(*entry.segment, options, SegmentFile(entry.number)));
      const std::lock_guard swap_lock(write_mutex);
      contents.list.MarkSaved(entry.number, std::move(segment));
    }
    MANX_TRY(storage::WriteChecked(options.files, folder / kCommitFile, point.Encode().view()));
    MANX_TRY(storage::DropRecords(options.files, folder / kLogFolder, point.log_position));
    return RemoveOrphans(point);
  }();

  lock.lock();
  if (std::ranges::any_of(segments, [](const ListedSegment& entry) { return !entry.saved; })) Publish();
  if (!saved) {
    first_uncommitted = since;
    return saved;
  }
  log_bytes -= committed_bytes;
  ++commits;
  lock.unlock();
  return SaveUsage();
}

Status LocalIndex::State::RemoveOrphans(const CommitPoint& committed) {
  MANX_ASSIGN(const std::vector<std::string> names, options.files.List(folder));
  std::set<storage::Path> needed;
  for (const auto& entry : committed.segments) needed.insert(SegmentFile(entry.number));
  {
    const std::lock_guard lock(write_mutex);
    for (const ListedSegment& entry : contents.list.segments()) needed.insert(SegmentFile(entry.number));
    if (merging_into) needed.insert(SegmentFile(*merging_into));
  }
  for (const std::string& name : names) {
    const storage::Path file = folder / name;
    if ((file.extension() != ".segment" && file.extension() != ".new") || needed.contains(file)) continue;
    // A merge that failed may have removed its file since the listing.
    const Status removed = options.files.Remove(file);
    if (!removed && removed.error().code != ErrorCode::kNotFound) return removed;
  }
  return {};
}

Status LocalIndex::State::SaveUsage() {
  const std::uint64_t searches = usage->searches();
  if (searches == saved_searches) return {};
  usage_saved_at = Instant::clock::now();
  MANX_TRY(storage::WriteChecked(options.files, folder / kUsageFile, usage->Encode()));
  saved_searches = searches;
  return {};
}

Result<bool> LocalIndex::State::MergeOnce(std::optional<std::size_t> forced) {
  std::unique_lock lock(write_mutex);
  const bool stopped = merges_stopped;
  MANX_TRY(CheckOpen());
  if (stopped) return Fail(ErrorCode::kUnavailable, "the server is stopping");
  contents.list.Freeze();
  std::vector<SegmentSize> sizes;
  for (const ListedSegment& entry : contents.list.segments()) {
    sizes.push_back({entry.segment->file_bytes(), entry.segment->doc_count(), entry.live_count});
  }
  const auto range = forced ? options.merges.ChooseForced(sizes, *forced) : options.merges.Choose(sizes);
  if (!range) {
    if (!forced) merge_due = kNever;
    return false;
  }
  MANX_TRY(options.CheckRoom(folder));
  const std::vector<ListedSegment> inputs = contents.list.BeginMerge(range->begin, range->end);
  const std::uint64_t number = next_segment++;
  merging_into = number;
  merging = true;
  lock.unlock();

  std::vector<MergeInput> parts;
  parts.reserve(inputs.size());
  for (const ListedSegment& entry : inputs) parts.push_back({entry.segment.get(), entry.live.get()});
  const Result<DocMap> moves = MergeSegments(parts, options.files, SegmentFile(number), merges_stopped);
  auto merged = moves.and_then([&](const DocMap&) { return Segment::Open(SegmentFile(number), options.map); });

  lock.lock();
  merging_into.reset();
  merging = false;
  // Either way there are files for a commit to remove.
  MarkUncommitted(Instant::clock::now());
  if (!merged) {
    contents.list.CancelMerge();
    MANX_TRY(CheckOpen());
    return Failure(merged.error());
  }
  contents.list.FinishMerge(inputs, *moves, number, std::move(*merged));
  Publish();
  ++merges;
  return true;
}

void LocalIndex::State::KeepUp() {
  const Instant now = Instant::clock::now();
  if (log_bytes > kLogBuffersMax * options.buffer_bytes_max && now >= commit_not_before.load()) {
    if (Reported(Commit(), "commit", identity.name)) commit_not_before = now + kPauseAfterFailure;
  }
  if (segment_count > kSegmentsMax && now >= merge_due.load()) {
    const std::lock_guard lock(merge_mutex);
    if (Reported(MergeOnce(std::nullopt), "merge", identity.name)) merge_due = now + kPauseAfterFailure;
  }
}

Status LocalIndex::Commit() { return state_->Commit(); }

Status LocalIndex::ForceMerge(std::optional<std::size_t> segments_max) {
  State& state = *state_;
  {
    const std::lock_guard merge_lock(state.merge_mutex);
    std::unique_lock lock(state.write_mutex);
    MANX_TRY(state.CheckOpen());
    MANX_TRY(state.Spill());
    // Each merge removes a segment or cleans one. Writes that come meanwhile must not keep this going.
    std::size_t rounds = 2 * state.contents.list.segments().size();
    lock.unlock();
    for (bool merged = true; merged && rounds > 0; --rounds) {
      MANX_ASSIGN(merged, state.MergeOnce(segments_max));
    }
  }
  return state.Commit();
}

void LocalIndex::TendRefresh(Instant now) {
  if (now < state_->refresh_due.load()) return;
  // One busy index must not hold up the others' refreshes.
  std::unique_lock lock(state_->write_mutex, std::try_to_lock);
  if (!lock) return;
  if (Reported(state_->RefreshLocked(), "refresh", name())) state_->refresh_due = now + kPauseAfterFailure;
  lock.unlock();
  state_->AnswerWaiters();
}

void LocalIndex::TendCommit(Instant now) {
  State& state = *state_;
  if (now >= state.tombstones_due.load()) {
    const std::lock_guard lock(state.write_mutex);
    state.contents.tombstones.ForgetBefore(now - settings()->gc_deletes);
    state.tombstones_due = state.contents.tombstones.empty() ? State::kNever : now + kForgetTombstonesEvery;
  }
  if (now < state.commit_not_before.load()) return;
  const Instant first = state.first_uncommitted;
  Status status;
  if (first != State::kNever && (state.log_bytes >= state.options.buffer_bytes_max || now - first >= kCommitAtLatest ||
                                 now - state.last_change.load() >= kCommitWhenIdle)) {
    status = state.Commit();
  } else if (const std::lock_guard lock(state.commit_mutex);
             state.log && now - state.usage_saved_at >= kSaveUsageEvery) {
    status = state.SaveUsage();
  }
  if (Reported(status, "commit", name())) state.commit_not_before = now + kPauseAfterFailure;
}

bool LocalIndex::TendMerges(Instant now) {
  if (now < state_->merge_due.load()) return false;
  const std::unique_lock lock(state_->merge_mutex, std::try_to_lock);
  if (!lock) return false;
  const Result<bool> merged = state_->MergeOnce(std::nullopt);
  if (Reported(merged, "merge", name())) state_->merge_due = now + kPauseAfterFailure;
  return merged.value_or(false);
}

void LocalIndex::StopMerging() { state_->merges_stopped = true; }

}  // namespace manx::search
