// A log behind a bounded queue, with the thread that moves rows from one to the other.
//
// Every row that is added is in one of three counts: logged, dropped or queued. Safe to call from any thread, except
// that Open() and Close() are called once.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <thread>

#include "base/metrics.h"
#include "experiments/exposures/losses.h"
#include "experiments/exposures/row_queue.h"
#include "experiments/exposures/row_record.h"
#include "storage/log.h"

namespace manx::experiments {

class QueuedLog {
 public:
  // `name`, a plural, names the thread and the series manx_NAME_*.
  QueuedLog(std::string name, RowSchema schema, std::size_t queue_bytes_max, Metrics& metrics);
  ~QueuedLog();

  Status Open(storage::FileSystem& files, const storage::Path& folder, std::uint64_t disk_free_bytes_min);
  // Fails when queued rows could not be written.
  Status Close();

  // Never waits for the disk. False when the row was dropped.
  bool Add(Time time, std::span<const std::string_view> labels, std::span<const std::string_view> cells);

  // Waits, five seconds at most, until the rows that were added before the call are logged.
  Status Flush();

  // Visits the runs whose first label is `wanted`.
  Status Scan(std::string_view wanted, const RunVisitor& visit) const;

  // The records before this one are on disk.
  [[nodiscard]] storage::Sequence end() const { return end_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const RowSchema& schema() const { return schema_; }
  [[nodiscard]] const storage::Path& folder() const { return folder_; }
  [[nodiscard]] const Losses& losses() const { return losses_; }

 private:
  void Run();
  Status WriteQueued();
  Status WriteHeld();
  void DropHeld();
  void Report(const Status& written);

  const std::string name_;
  const RowSchema schema_;
  const std::size_t hurry_bytes_;  // With this much queued, the writer does not wait for its next turn.
  RowQueue queue_;
  Losses losses_;
  Counter& added_;
  Counter& logged_;
  Counter& dropped_;
  Gauge& queued_;
  Gauge& failing_;
  Histogram& waits_;

  storage::FileSystem* files_ = nullptr;
  storage::Path folder_;
  std::atomic<bool> open_{false};
  std::atomic<storage::Sequence> end_{0};
  std::atomic<bool> hurry_{false};

  // The writer's own.
  std::unique_ptr<storage::Log> log_;
  std::chrono::steady_clock::time_point last_taken_ = std::chrono::steady_clock::now();
  std::deque<Buffer> held_;  // Taken from the queue and not yet logged.

  std::mutex mutex_;
  std::condition_variable wake_;
  std::condition_variable flushed_;
  std::uint64_t flushes_asked_ = 0;
  std::uint64_t flushes_done_ = 0;
  Status last_write_;
  bool stopping_ = false;
  std::thread writer_;
};

}  // namespace manx::experiments
