#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "base/config_node.h"
#include "base/disk_reserve.h"
#include "base/result.h"

namespace manx::access {

// The `access` section, and what the graph needs of the others. Changes take a restart.
struct Config {
  static Result<Config> Parse(const ConfigNode& root);

  std::size_t cache_bytes_max = std::size_t{64} << 20;
  Duration lease = std::chrono::seconds(5);  // With cluster.postgres.
  std::uint64_t disk_free_bytes_min = kUsualDiskReserveBytes;
  std::uint64_t tail_bytes_min = std::uint64_t{1} << 20;  // Of the log, before a snapshot. Only tests change it.
};

}  // namespace manx::access
