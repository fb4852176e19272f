// Sticky assignments on disk, behind a bounded cache.
//
// Changes go to a log, which is the truth: a decision's within a fifth of a second, the admin API's before they are
// acknowledged. A checkpoint in RocksDB, derived from the log, serves the units that the cache lacks. While the disk
// fails, decisions' assignments wait in the cache; once they fill it, further ones are dropped and counted.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "base/metrics.h"
#include "experiments/sticky/sticky_backend.h"
#include "experiments/sticky/sticky_cache.h"
#include "experiments/sticky/sticky_config.h"
#include "storage/key_value_store.h"
#include "storage/log.h"

namespace manx::experiments {

class StickyStore final : public StickyBackend {
 public:
  // Touches no file.
  StickyStore(StickyConfig config, Metrics& metrics);
  ~StickyStore() override;

  Status Open(storage::FileSystem& files, const storage::Path& folder, std::uint64_t disk_free_bytes_min) override;
  Status Close() override;

  Result<std::shared_ptr<const StickyDocument>> Find(std::string_view attribute, std::string_view value,
                                                     Blocking blocking) override;
  void Assign(std::string_view attribute, std::string_view value, const StickyDocument& assignments) override;
  Status Write(std::span<const StickyChange> changes) override;

 private:
  Status Load(storage::FileSystem& files);
  // The checkpoint's document for each unit; empty for one that it lacks.
  [[nodiscard]] Result<std::vector<StickyDocument>> ReadSaved(std::span<const std::string_view> units) const;
  void Run(const std::stop_token& stop);

  // These need `writer_mutex_`.
  Status LogAssignments();
  void Apply(std::span<const StickyChange> changes, storage::Sequence record);
  [[nodiscard]] bool CheckpointIsDue() const;
  // Every record before `position` has been applied.
  Status Checkpoint(storage::Sequence position);

  const StickyConfig config_;
  StickyCache cache_;
  std::unique_ptr<storage::KeyValueStore> checkpoint_;

  std::mutex writer_mutex_;
  std::unique_ptr<storage::Log> log_;
  std::vector<StickyChange> held_;  // Taken from the cache, and refused by the disk so far.
  std::size_t tail_changes_ = 0;    // Logged since the checkpoint.
  std::jthread writer_;
};

}  // namespace manx::experiments
