// The experiments' part of `manx migrate`.
#pragma once

#include <vector>

#include "base/result.h"
#include "postgres/database.h"
#include "storage/copied.h"
#include "storage/file_system.h"

namespace manx::experiments {

// Copies the flags, with their history and phases, and the sticky assignments of `data`, a data folder that the caller
// has claimed. What an earlier call copied is passed over. Fails with kConflict, before it writes anything, if the
// cluster has another history of flags, gives one of the folder's units another variation, or got other assignments
// from an earlier call.
Result<std::vector<storage::Copied>> MigrateToPostgres(storage::FileSystem& files, const storage::Path& data,
                                                       postgres::Database& database);

}  // namespace manx::experiments
