#include "experiments/sticky/sticky_store.h"

#include <array>
#include <chrono>
#include <condition_variable>
#include <utility>

#include "base/logging.h"
#include "base/threads.h"
#include "experiments/sticky/sticky_files.h"
#include "storage/log_reader.h"

namespace manx::experiments {
namespace {

constexpr auto kCommitInterval = std::chrono::milliseconds(200);
constexpr std::size_t kTailChangesMax = 1'000'000;

std::string StoredKey(std::string_view unit) { return std::string(kStickyUnitPrefix).append(unit); }

Status Commit(storage::Log& log, std::span<const StickyChange> changes) {
  const Buffer record = EncodeStickyRecord(changes);
  if (record.size() > storage::kRecordBytesMax) return Fail(ErrorCode::kTooLarge, "one write takes 2 GiB at most");
  log.Stage(record.view());
  return log.Commit();
}

}  // namespace

StickyStore::StickyStore(StickyConfig config, Metrics& metrics)
    : StickyBackend(metrics), config_(config), cache_(config.cache_bytes_max) {}

StickyStore::~StickyStore() {
  if (const Status closed = Close(); !closed) LogWarning("{}", closed.error().message);
}

Status StickyStore::Open(storage::FileSystem& files, const storage::Path& folder, std::uint64_t disk_free_bytes_min) {
  MANX_ASSIGN(log_, storage::Log::Open(files, folder, {.disk_free_bytes_min = disk_free_bytes_min}));
  MANX_ASSIGN(checkpoint_, OpenStickyCheckpoint(folder));
  if (const Status loaded = Load(files); !loaded) return Within(folder.string(), loaded.error());
  writer_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
  return {};
}

Status StickyStore::Load(storage::FileSystem& files) {
  MANX_ASSIGN(const storage::Sequence position, ReadStickyPosition(*checkpoint_, log_->end()));
  MANX_TRY(checkpoint_->Scan(kStickyUnitPrefix, [this](std::string_view key, std::string_view value) -> Result<bool> {
    ByteReader in(value);
    return cache_.Preload(key.substr(kStickyUnitPrefix.size()), ReadDocument(in));
  }));
  for (storage::LogReader reader(files, log_->folder(), position); reader.position() < log_->end();) {
    const storage::Sequence sequence = reader.position();
    MANX_ASSIGN(const std::string_view record, reader.Next());
    MANX_ASSIGN(const auto changes, DecodeStickyRecord(record));
    Apply(changes, sequence);
  }
  return {};
}

Status StickyStore::Close() {
  if (!writer_.joinable()) return {};
  writer_.request_stop();
  writer_.join();
  const std::lock_guard lock(writer_mutex_);
  log_->SetDiskFreeMin(0);  // They have no later chance.
  if (const Status logged = LogAssignments(); !logged) {
    return Within("the latest sticky assignments were lost", logged.error());
  }
  log_->Seal();
  // Without it the next start only replays more of the log.
  if (cache_.unsaved_bytes() > 0) Report(Checkpoint(log_->end()));
  return {};
}

Result<std::shared_ptr<const StickyDocument>> StickyStore::Find(std::string_view attribute, std::string_view value,
                                                                Blocking blocking) {
  const std::string unit = UnitKey(attribute, value);
  if (unit.size() > kUnitKeyBytesMax) return nullptr;
  while (true) {
    StickyCache::Found found = cache_.Find(unit);
    if (found.document) return std::move(*found.document);
    if (blocking == Blocking::kNever) return Fail(ErrorCode::kWouldBlock, "a cold unit");
    cold_reads_.Add();
    MANX_ASSIGN(auto saved, ReadSaved(std::array{std::string_view(unit)}));
    if (auto document = cache_.Fill(unit, std::move(saved.front()), found.generation)) return std::move(*document);
  }
}

Result<std::vector<StickyDocument>> StickyStore::ReadSaved(std::span<const std::string_view> units) const {
  std::vector<std::string> keys;
  keys.reserve(units.size());
  for (const std::string_view unit : units) keys.push_back(StoredKey(unit));
  std::vector<StickyDocument> documents(units.size());
  const std::vector<std::string_view> views(keys.begin(), keys.end());
  MANX_TRY(checkpoint_->Get(views, [&](std::size_t i, std::string_view value) {
    ByteReader in(value);
    documents[i] = ReadDocument(in);
  }));
  return documents;
}

void StickyStore::Assign(std::string_view attribute, std::string_view value, const StickyDocument& assignments) {
  const std::string unit = UnitKey(attribute, value);
  assigned_.Add(assignments.size());
  if (unit.size() > kUnitKeyBytesMax || !cache_.Assign(unit, assignments)) dropped_.Add(assignments.size());
}

Status StickyStore::Write(std::span<const StickyChange> changes) {
  const std::lock_guard lock(writer_mutex_);
  MANX_TRY(LogAssignments());
  if (changes.empty()) return {};
  // What cannot be saved stays in memory, so take no more of it.
  if (CheckpointIsDue()) MANX_TRY(Checkpoint(log_->end()));
  MANX_TRY(Commit(*log_, changes));
  Apply(changes, log_->end() - 1);
  return {};
}

void StickyStore::Run(const std::stop_token& stop) {
  // A worker, since a background thread could be left waiting for a core while it holds one of the cache's locks.
  BecomeThread(ThreadKind::kWorker, "sticky");
  std::condition_variable_any sleeper;
  std::unique_lock lock(writer_mutex_);
  while (!sleeper.wait_for(lock, stop, kCommitInterval, [&] { return stop.stop_requested(); })) {
    const storage::Sequence end = log_->end();
    Status written = LogAssignments();
    if (written && log_->end() == end) log_->Seal();
    if (written && CheckpointIsDue()) written = Checkpoint(log_->end());
    Report(written);
    cache_bytes_.Set(static_cast<std::int64_t>(cache_.bytes()));
  }
}

Status StickyStore::LogAssignments() {
  const auto log_held = [this]() -> Status {
    if (held_.empty()) return {};
    MANX_TRY(Commit(*log_, held_));
    tail_changes_ += std::exchange(held_, {}).size();
    return {};
  };
  MANX_TRY(log_held());
  held_ = cache_.TakeUnlogged();
  return log_held();
}

void StickyStore::Apply(std::span<const StickyChange> changes, storage::Sequence record) {
  bool can_save = true;
  for (const StickyChange& change : changes) {
    cache_.Apply(change);
    ++tail_changes_;
    if (can_save && CheckpointIsDue()) {
      // A crash from here on replays the whole record, which does no harm.
      const Status saved = Checkpoint(record);
      can_save = saved.has_value();
      Report(saved);
    }
  }
}

bool StickyStore::CheckpointIsDue() const {
  return cache_.unsaved_bytes() >= config_.cache_bytes_max / 4 || tail_changes_ >= kTailChangesMax;
}

Status StickyStore::Checkpoint(storage::Sequence position) {
  const std::vector<StickyCache::Unsaved> unsaved = cache_.ListUnsaved();
  std::vector<std::string_view> partial_units;
  for (const auto& entry : unsaved) {
    if (entry.partial) partial_units.push_back(entry.unit);
  }
  MANX_ASSIGN(auto saved, ReadSaved(partial_units));

  MANX_ASSIGN(const auto batch, checkpoint_->NewBatch());
  MANX_TRY(PutStickyPosition(*batch, position));
  Buffer value;
  auto next_saved = saved.begin();
  for (const auto& entry : unsaved) {
    value.Clear();
    if (entry.partial) {
      PutDocument(value, Overlay(std::move(*next_saved++), *entry.document));
    } else if (entry.document) {
      PutDocument(value, *entry.document);
    }
    const std::string key = StoredKey(entry.unit);
    MANX_TRY(value.empty() ? batch->Delete(key) : batch->Put(key, value.view()));
  }
  MANX_TRY(batch->Commit());
  for (const auto& entry : unsaved) cache_.MarkSaved(entry);
  tail_changes_ = 0;
  return {};
}

}  // namespace manx::experiments
