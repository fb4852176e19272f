#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/config_node.h"
#include "base/disk_reserve.h"
#include "base/result.h"
#include "base/time.h"
#include "search/opensearch/config.h"

namespace manx::search {

// The `search` section, and what the service needs of the others. An empty file gives the defaults. Changes take a
// restart.
struct Config {
  static Result<Config> Parse(const ConfigNode& root);

  bool auto_create_index = true;
  std::size_t indexes_max = 1000;
  std::size_t body_bytes_max = std::size_t{100} << 20;       // Unless `limits` sets it.
  std::size_t buffer_bytes_max = std::size_t{32} << 20;      // Of one index's writes that are in no segment yet.
  std::size_t queued_bytes_max = std::size_t{256} << 20;     // Of the writes that wait for one index.
  std::size_t view_cache_bytes_max = std::size_t{64} << 20;  // Of users' visible documents and statistics.
  std::size_t scrolls_max = 500;
  Duration slow_query = std::chrono::milliseconds(500);  // A search that takes longer is logged.
  std::uint64_t disk_free_bytes_min = kUsualDiskReserveBytes;
  std::optional<opensearch::Config> opensearch;  // Without it, the indexes are embedded.
};

}  // namespace manx::search
