#pragma once

#include <vector>

#include "cluster/config.h"
#include "storage/copied.h"
#include "storage/file_system.h"

namespace manx::experiments {

// Sends the exposures and tracked events of `folder`, the experiments service's own, to a cluster's topics. A node that
// starts on the folder later goes on from there.
Result<std::vector<storage::Copied>> MigrateExposures(const cluster::Topics& topics, storage::FileSystem& files,
                                                      const storage::Path& folder);

}  // namespace manx::experiments
