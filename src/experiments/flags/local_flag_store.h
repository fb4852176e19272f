// The flags of one machine: each change is a record of a log in the data folder.
#pragma once

#include <memory>
#include <mutex>

#include "experiments/flags/flag_store.h"
#include "storage/file_system.h"
#include "storage/log.h"

namespace manx::experiments {

class LocalFlagStore final : public FlagStore {
 public:
  // `folder` is DATA/experiments/flags. There is nothing to close: every change is on disk.
  static Result<std::unique_ptr<FlagStore>> Open(storage::FileSystem& files, const storage::Path& folder,
                                                 const Clock& clock, std::uint64_t disk_free_bytes_min);

  Result<Committed> Commit(const Editor& edit) override;

 private:
  LocalFlagStore(storage::FileSystem& files, const Clock& clock, std::unique_ptr<storage::Log> log,
                 std::uint64_t disk_free_bytes_min);

  Status VisitRecords(std::uint64_t after, std::uint64_t last, const RecordVisitor& visit) override;

  storage::FileSystem& files_;
  const std::uint64_t disk_free_bytes_min_;
  std::mutex writing_;
  const std::unique_ptr<storage::Log> log_;
};

}  // namespace manx::experiments
