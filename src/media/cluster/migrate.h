#pragma once

#include <vector>

#include "media/config.h"
#include "postgres/database.h"
#include "storage/copied.h"
#include "storage/file_system.h"

namespace manx::media {

// Copies what an embedded engine has left in `folder`, media's own within the data folder, into the back ends: running
// and ended Assemblies, their files, stored files, templates and credentials. `config` has a bucket. It changes nothing
// in the folder. A second call finishes what the first began, and copies nothing if that got to its end. It fails with
// kConflict if the folder has changed in between.
Result<std::vector<storage::Copied>> Migrate(const Config& config, const storage::Path& folder,
                                             storage::FileSystem& files, postgres::Database& database);

}  // namespace manx::media
