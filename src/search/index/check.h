#pragma once

#include <vector>

#include "storage/file_system.h"

namespace manx::search {

// For search's folder, while no server has it: an error for the catalog, or for each commit, segment and log of its
// indexes, that is damaged or missing. A log's records are left to storage::CheckLog().
std::vector<Error> CheckFiles(storage::FileSystem& files, const storage::Path& folder);

}  // namespace manx::search
