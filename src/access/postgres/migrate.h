// The access graph's part of `manx migrate`.
#pragma once

#include <vector>

#include "base/result.h"
#include "postgres/database.h"
#include "storage/copied.h"
#include "storage/file_system.h"

namespace manx::access {

// Copies the graph of `data`, a data folder that the caller has claimed, with its revision, in one transaction. Nodes
// may be running. Fails with kConflict if the cluster has had changes and its graph is another.
Result<std::vector<storage::Copied>> MigrateToPostgres(storage::FileSystem& files, const storage::Path& data,
                                                       postgres::Database& database);

}  // namespace manx::access
