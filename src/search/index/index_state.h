// What local_index.cc, index_writes.cc and index_upkeep.cc share.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <span>
#include <vector>

#include "base/published.h"
#include "search/index/contents.h"
#include "search/index/field_usage.h"
#include "search/index/local_index.h"
#include "storage/log.h"

namespace manx::search {

// Locks are taken in the order in which they stand here.
struct LocalIndex::State : std::enable_shared_from_this<State> {
  static constexpr Instant kNever = Instant::max();
  static constexpr std::string_view kCommitFile = "commit";
  static constexpr std::string_view kUsageFile = "usage";
  static constexpr std::string_view kLogFolder = "log";

  struct Job {
    std::span<const Write> writes;
    RefreshPolicy refresh;
    WritesDone done;
    WriteResults results = {};
  };

  State(IndexOptions index_options, storage::Path own_folder, IndexIdentity index_identity)
      : options(std::move(index_options)), folder(std::move(own_folder)), identity(std::move(index_identity)) {}

  [[nodiscard]] storage::Path SegmentFile(std::uint64_t number) const;
  [[nodiscard]] Status CheckOpen() const;

  // These need `write_mutex`.
  Status Recover();
  Status Replay(std::string_view record);
  Status Append(std::string_view record);
  Status ChangeSchema(const LogEntry& entry);
  Status ApplySchema(const LogEntry& entry);
  void RunJobs(std::span<Job> jobs);
  // Turns the buffer into a segment in memory, which searches do not see yet.
  Status Spill();
  void Publish();
  void PublishMapping();
  Status RefreshLocked();
  void MarkUncommitted(Instant now);

  // These need no lock.
  void RunQueue() noexcept;
  void AnswerWaiters();
  void KeepUp();
  Status Commit();
  Status SaveUsage();                                         // Needs `commit_mutex`.
  Status RemoveOrphans(const CommitPoint& committed);         // Needs `commit_mutex`.
  Result<bool> MergeOnce(std::optional<std::size_t> forced);  // Needs `merge_mutex`.

  const IndexOptions options;
  const storage::Path folder;
  const IndexIdentity identity;
  const std::shared_ptr<FieldUsage> usage = std::make_shared<FieldUsage>();
  bool is_protected = false;

  std::mutex merge_mutex;
  std::mutex commit_mutex;
  std::uint64_t saved_searches = 0;
  Instant usage_saved_at;

  std::mutex write_mutex;
  std::unique_ptr<storage::Log> log;  // Null once retired.
  std::uint64_t next_segment = 0;
  std::optional<std::uint64_t> merging_into;
  bool unrefreshed = false;
  std::vector<Job> waiters;  // For the next refresh.

  // The writer also takes this to change `contents.buffer` or `written`, which gets read.
  mutable std::shared_mutex buffer_mutex;
  Contents contents;
  std::shared_ptr<const Snapshot> written;  // With the buffer, every acknowledged write.

  std::mutex queue_mutex;
  std::vector<Job> queue;
  std::size_t queued_bytes = 0;
  bool queue_runs = false;
  std::vector<Job> refreshed;  // Waiters that are yet to be answered.

  Published<Snapshot> searchable;
  Published<IndexSettings> settings;

  // What the Tend methods look at before they take a lock.
  std::atomic<Instant> refresh_due = kNever;
  std::atomic<Instant> first_uncommitted = kNever;
  std::atomic<Instant> last_change = Instant();
  std::atomic<Instant> commit_not_before = Instant();
  std::atomic<Instant> merge_due = kNever;
  std::atomic<Instant> tombstones_due = kNever;
  std::atomic<std::uint64_t> log_bytes = 0;
  std::atomic<std::size_t> segment_count = 0;
  std::atomic<bool> merges_stopped = false;
  std::atomic<bool> retiring = false;  // Set before `merges_stopped`, so that a merge knows why it ended.

  std::atomic<bool> merging = false;
  std::atomic<std::uint64_t> puts = 0;
  std::atomic<std::uint64_t> deletes = 0;
  std::atomic<std::uint64_t> refreshes = 0;
  std::atomic<std::uint64_t> commits = 0;
  std::atomic<std::uint64_t> merges = 0;
};

}  // namespace manx::search
