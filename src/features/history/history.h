// What one stream has stored: its log as readers see it, what retention has dropped from it, and its tombstones.
//
// Safe to call from any thread. The files that it keeps beside the log are described in docs/storage.md.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <span>
#include <string>
#include <vector>

#include "features/history/tombstones.h"
#include "features/stream.h"
#include "storage/file_system.h"

namespace manx::features {

class History {
 public:
  struct Facts {
    storage::Sequence first = 0;        // The log's first record.
    Time complete_since = Time::min();  // No event of this time or later was dropped.
    std::uint64_t erasure_count = 0;
    Time clock;                 // The last time that the store is known to have shown.
    Time trimmed;               // When old tiles were last looked for.
    std::vector<Field> fields;  // Every name and type that a record may hold.
  };

  // False for a stream that has never stored anything.
  static bool Exists(storage::FileSystem& files, const storage::Path& folder);
  // `end` is the log's.
  static Result<std::unique_ptr<History>> Open(storage::FileSystem& files, storage::Path folder, storage::Sequence end);

  [[nodiscard]] storage::FileSystem& files() const { return files_; }
  [[nodiscard]] const storage::Path& folder() const { return folder_; }
  [[nodiscard]] Facts facts() const;

  // Records before this one are committed.
  [[nodiscard]] storage::Sequence end() const { return end_; }
  void SetEnd(storage::Sequence end) { end_ = end; }
  // Fails with kCorrupt when the log ends before the position of a checkpoint.
  [[nodiscard]] Status CheckReaches(storage::Sequence position) const;

  // Changes the facts, on disk first. Once `first` has moved, nobody reads a record before it.
  Status Update(const std::function<void(Facts&)>& change);

  // Call it before a record with these fields is logged.
  Status NoteFields(std::span<const Field> fields, Time now);

  // Gives it its number and position, and stores it. Only the log's writer may call this.
  Result<std::shared_ptr<const Erasure>> AddErasure(Erasure erasure);
  // Removes what a failed AddErasure() has left. No record may be logged until this succeeds: a start would take the
  // erasure up, and erase the record's events from a checkpoint that has them. Only for the log's writer.
  Status RemoveFailedErasure();
  // Forgets the erasures for which `is_done` says that no record and no checkpoint needs them any more.
  Status ForgetErasures(const std::function<bool(const Erasure&)>& is_done);

  // Keep the call short: the log's writer may be waiting.
  template <typename Use>
  auto WithTombstones(Use use) const {
    const std::shared_lock lock(mutex_);
    return use(tombstones_);
  }

  // As Stream::ReadLogBetween().
  [[nodiscard]] Result<LogPage> ReadPage(storage::Sequence from, storage::Sequence to, std::span<const std::string> key,
                                         std::size_t bytes) const;

 private:
  History(storage::FileSystem& files, storage::Path folder) : files_(files), folder_(std::move(folder)) {}

  Status LoadFacts();
  Status LoadErasures();
  Status RemoveErasureFile(std::uint64_t number);
  [[nodiscard]] storage::Path ErasurePath(std::uint64_t number) const;

  storage::FileSystem& files_;
  const storage::Path folder_;
  std::atomic<storage::Sequence> end_ = 0;
  std::mutex update_mutex_;  // Held through a change's disk work, which readers need not wait for.
  mutable std::shared_mutex mutex_;
  Facts facts_;
  Tombstones tombstones_;
  std::optional<std::uint64_t> failed_erasure_;  // Its number.
};

}  // namespace manx::features
