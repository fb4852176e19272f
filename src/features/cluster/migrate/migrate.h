// Copies an embedded store into a cluster: each stream's log to its topic, and each view's tiles to its table.
//
// The tiles may hold what retention has dropped from the log, so they are not built again: a view's splitter starts
// after the copied events. Every step can be repeated, and the one that shows a table to the nodes comes last.
#pragma once

#include <vector>

#include "base/limits.h"
#include "cluster/config.h"
#include "features/store_config.h"
#include "storage/copied.h"
#include "storage/file_system.h"

namespace manx::features {

// `cluster` has `cql`. `data` is a data folder that the caller has claimed; its checkpoints are brought up to date.
Result<std::vector<storage::Copied>> Migrate(const StoreConfig& config, const cluster::Config& cluster,
                                             const Limits& limits, storage::FileSystem& files,
                                             const storage::Path& data);

}  // namespace manx::features
