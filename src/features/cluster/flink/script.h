#pragma once

#include <string>
#include <vector>

#include "cluster/config.h"
#include "features/store_config.h"

namespace manx::features::flink {

struct Script {
  std::string sql;                    // With the warnings as comments.
  std::vector<std::string> warnings;  // What has no job, and why.
};

// A job for each view of aggregates, or for the named `views` alone.
Result<Script> WriteScript(const StoreConfig& store, const cluster::Config& cluster,
                           std::span<const std::string> views);

}  // namespace manx::features::flink
