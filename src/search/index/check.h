#pragma once

#include <vector>

#include "storage/file_system.h"

namespace manx::search {

// For the folder of an index that is not open: an error for its commit, or each segment that it names, that is damaged
// or missing.
std::vector<Error> CheckIndexFiles(storage::FileSystem& files, const storage::Path& folder);

}  // namespace manx::search
