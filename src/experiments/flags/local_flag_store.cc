#include "experiments/flags/local_flag_store.h"

#include <utility>

#include "storage/log_reader.h"

namespace manx::experiments {

LocalFlagStore::LocalFlagStore(storage::FileSystem& files, const Clock& clock, std::unique_ptr<storage::Log> log,
                               std::uint64_t disk_free_bytes_min)
    : FlagStore(clock), files_(files), disk_free_bytes_min_(disk_free_bytes_min), log_(std::move(log)) {}

Result<std::unique_ptr<FlagStore>> LocalFlagStore::Open(storage::FileSystem& files, const storage::Path& folder,
                                                        const Clock& clock, std::uint64_t disk_free_bytes_min) {
  MANX_ASSIGN(auto log, storage::Log::Open(files, folder, {}));
  std::unique_ptr<LocalFlagStore> store(new LocalFlagStore(files, clock, std::move(log), disk_free_bytes_min));
  Replay replay;
  MANX_TRY(store->VisitRecords(0, store->log_->end(), [&](std::string_view record) { return replay.Add(record); }));
  store->Publish(BuildFlagState(std::move(replay.definitions)), std::move(replay.summaries));
  return store;
}

Result<FlagStore::Committed> LocalFlagStore::Commit(const Editor& edit) {
  const std::scoped_lock lock(writing_);
  MANX_ASSIGN(Committed done, Plan(edit));
  const auto& [before, after, change] = done;
  if (after == before) {
    MANX_TRY(log_->Commit());  // It clears away what a failed change has left.
    return done;
  }

  // A kill switch must work on a disk that is nearly full.
  log_->SetDiskFreeMin(OnlyKills(change) ? 0 : disk_free_bytes_min_);
  log_->Stage(EncodeChange(change).view());
  MANX_TRY(log_->Commit());
  Publish(after, {Summarize(change)});
  log_->Seal();
  return done;
}

// Revision N is the log's record N - 1.
Status LocalFlagStore::VisitRecords(std::uint64_t after, std::uint64_t last, const RecordVisitor& visit) {
  for (storage::LogReader reader(files_, log_->folder(), after); reader.position() < last;) {
    MANX_ASSIGN(const std::string_view record, reader.Next());
    MANX_TRY(visit(record));
  }
  return {};
}

}  // namespace manx::experiments
