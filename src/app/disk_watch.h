#pragma once

#include <cstdint>

#include "base/background.h"
#include "base/metrics.h"
#include "storage/file_system.h"

namespace manx::app {

// Keeps a gauge of the room that is left for writes, for as long as it lives.
class DiskWatch {
 public:
  DiskWatch(storage::FileSystem& files, storage::Path folder, std::uint64_t reserve_bytes, Metrics& metrics);

 private:
  void Look();

  storage::FileSystem& files_;
  const storage::Path folder_;
  const std::int64_t reserve_bytes_;
  Gauge& room_;
  Background thread_;
};

}  // namespace manx::app
