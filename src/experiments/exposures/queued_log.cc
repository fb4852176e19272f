#include "experiments/exposures/queued_log.h"

#include <algorithm>
#include <chrono>
#include <tuple>
#include <utility>

#include "base/logging.h"
#include "base/queue_meter.h"
#include "base/threads.h"
#include "storage/log_reader.h"

namespace manx::experiments {
namespace {

constexpr auto kCommitInterval = std::chrono::milliseconds(200);
constexpr auto kFlushTimeout = std::chrono::seconds(5);
constexpr int kQuietTurnsToSeal = 5;
constexpr std::size_t kRecordBytes = std::size_t{512} << 10;  // Of queued rows; small enough to stay in a cache.
constexpr std::size_t kCommitBytes = std::size_t{8} << 20;
constexpr const char* kLossFile = "dropped";

}  // namespace

QueuedLog::QueuedLog(std::string name, RowSchema schema, std::size_t queue_bytes_max, Metrics& metrics)
    : name_(std::move(name)),
      schema_(std::move(schema)),
      hurry_bytes_(std::min(queue_bytes_max / 4, kCommitBytes / 2)),
      queue_(queue_bytes_max),
      added_(metrics.GetCounter("manx_" + name_ + "_total", "All since the start: logged + dropped + queued.")),
      logged_(metrics.GetCounter("manx_" + name_ + "_logged_total", "Those that reached the disk.")),
      dropped_(metrics.GetCounter("manx_" + name_ + "_dropped_total", "Those that did not fit the queue.")),
      queued_(metrics.GetGauge("manx_" + name_ + "_queued", "Those that wait for the disk.")),
      failing_(metrics.GetGauge("manx_" + name_ + "_log_failing", "1 while the disk refuses them.")),
      waits_(QueueMeter::WaitsOf(name_, metrics)) {}

QueuedLog::~QueuedLog() {
  if (const Status closed = Close(); !closed) LogWarning("{}", closed.error().message);
}

Status QueuedLog::Open(storage::FileSystem& files, const storage::Path& folder, std::uint64_t disk_free_bytes_min) {
  files_ = &files;
  folder_ = folder;
  MANX_ASSIGN(log_, storage::Log::Open(files, folder, {.disk_free_bytes_min = disk_free_bytes_min}));
  MANX_TRY(losses_.Load(files, folder / kLossFile));
  end_ = log_->end();
  open_ = true;
  writer_ = std::thread([this] { Run(); });
  return {};
}

Status QueuedLog::Close() {
  if (!writer_.joinable()) return {};
  queue_.Close();
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  writer_.join();
  const std::int64_t unwritten = queued_.value();
  if (!last_write_) DropHeld();
  Status saved = losses_.Save(*files_, folder_ / kLossFile);
  log_->Seal();
  if (!last_write_) return Within(fmt::format("{} {} were lost", unwritten, name_), last_write_.error());
  return saved;
}

bool QueuedLog::Add(Time time, std::span<const std::string_view> labels, std::span<const std::string_view> cells) {
  added_.Add();
  if (!queue_.Add(time, labels, cells)) {
    losses_.Add(labels.front(), time);
    dropped_.Add();
    return false;
  }
  queued_.Add(1);
  // Without the lock this call can be missed, which only leaves the rows to the writer's next turn.
  if (queue_.bytes() >= hurry_bytes_ && !hurry_.load(std::memory_order_relaxed) && !hurry_.exchange(true)) {
    wake_.notify_one();
  }
  return true;
}

Status QueuedLog::Flush() {
  if (queue_.bytes() == 0) return {};
  std::unique_lock lock(mutex_);
  const std::uint64_t ticket = ++flushes_asked_;
  wake_.notify_one();
  if (!flushed_.wait_for(lock, kFlushTimeout, [&] { return flushes_done_ >= ticket; })) {
    return Fail(ErrorCode::kUnavailable, "the disk is slow: {} {} still wait for it", queued_.value(), name_);
  }
  return last_write_;
}

void QueuedLog::Run() {
  BecomeThread(ThreadKind::kWorker, name_.c_str());
  int quiet_turns = 0;
  std::unique_lock lock(mutex_);
  for (bool last = false; !last;) {
    wake_.wait_for(lock, kCommitInterval,
                   [&] { return stopping_ || flushes_asked_ > flushes_done_ || (hurry_ && last_write_); });
    last = stopping_;
    const std::uint64_t flushes = flushes_asked_;
    lock.unlock();

    hurry_ = false;
    // The rows have no later chance, so they may use the room that is kept free.
    if (last) log_->SetDiskFreeMin(0);
    quiet_turns = queue_.bytes() == 0 ? quiet_turns + 1 : 0;
    Status written = WriteQueued();
    Report(written);
    // The counts stay in memory, and the next turn tries again; the log's own failure has been reported.
    std::ignore = losses_.Save(*files_, folder_ / kLossFile);
    if (quiet_turns == kQuietTurnsToSeal) log_->Seal();

    lock.lock();
    last_write_ = std::move(written);
    flushes_done_ = flushes;
    flushed_.notify_all();
  }
}

Status QueuedLog::WriteQueued() {
  // While the disk fails nothing more is taken, so that the lanes go on filling their chunks.
  while (!held_.empty()) MANX_TRY(WriteHeld());
  queue_.Take(held_);
  const auto now = std::chrono::steady_clock::now();
  // The longest that any of these rows can have waited.
  if (!held_.empty()) waits_.Record(now - last_taken_);
  last_taken_ = now;
  while (!held_.empty()) MANX_TRY(WriteHeld());
  return {};
}

Status QueuedLog::WriteHeld() {
  // A failing disk is probed with little, so that retries cost no CPU to speak of.
  const std::size_t commit_bytes = failing_.value() == 0 ? kCommitBytes : kRecordBytes;
  auto chunk = held_.begin();
  std::size_t bytes = 0;
  std::int64_t rows = 0;
  while (chunk != held_.end() && bytes < commit_bytes) {
    RecordBuilder record;
    for (const std::size_t start = bytes; chunk != held_.end() && bytes - start < kRecordBytes; ++chunk) {
      for (ByteReader in(chunk->view()); !in.done(); ++rows) record.Add(QueuedRow::Read(in));
      bytes += chunk->size();
    }
    log_->Stage(record.Finish(schema_).view());
  }
  MANX_TRY(log_->Commit());
  held_.erase(held_.begin(), chunk);
  end_ = log_->end();
  logged_.Add(static_cast<std::uint64_t>(rows));
  queued_.Add(-rows);
  queue_.Release(bytes);
  return {};
}

void QueuedLog::DropHeld() {
  queue_.Take(held_);
  for (const Buffer& chunk : std::exchange(held_, {})) {
    for (ByteReader in(chunk.view()); !in.done();) {
      const QueuedRow row = QueuedRow::Read(in);
      losses_.Add(ByteReader(row.labels).Text(), row.time);
      dropped_.Add();
      queued_.Add(-1);
    }
    queue_.Release(chunk.size());
  }
}

void QueuedLog::Report(const Status& written) {
  const bool was_failing = failing_.value() != 0;
  failing_.Set(written ? 0 : 1);
  if (written && was_failing) LogInfo("{} are logged again", name_);
  if (!written && !was_failing) {
    LogWarning("{} wait in memory, and are dropped once their queue is full: {}", name_, written.error().message);
  }
}

Status QueuedLog::Scan(std::string_view wanted, const RunVisitor& visit) const {
  if (!open_) return Fail(ErrorCode::kUnavailable, "the log of {} is not open yet", name_);
  const storage::Sequence end = end_;
  RowRun run;
  for (storage::LogReader reader(*files_, folder_, 0); reader.position() < end;) {
    MANX_ASSIGN(const std::string_view record, reader.Next());
    MANX_TRY(ReadRecord(record, schema_, wanted, run, visit));
  }
  return {};
}

}  // namespace manx::experiments
