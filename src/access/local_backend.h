#pragma once

#include <memory>

#include "access/backend.h"
#include "access/config.h"
#include "storage/file_system.h"

namespace manx::access {

// Loads `live` from `folder`, and keeps it there. All but `config` must outlive the result.
Result<std::unique_ptr<Backend>> OpenLocalBackend(const Config& config, storage::FileSystem& files,
                                                  const storage::Path& folder, LiveGraph& live, GraphGauges& gauges);

}  // namespace manx::access
