#pragma once

#include "media/config.h"
#include "postgres/database.h"
#include "storage/copied.h"
#include "storage/file_system.h"

namespace manx::media {

// Fails with kConflict if `folder`, media's own within the data folder, has changed since an earlier run. The copy
// takes what an embedded engine has left there into the back ends: running and ended Assemblies, their files, stored
// files, templates and credentials. It changes nothing in the folder, finishes what an earlier one began, and copies
// nothing if that got to its end. `config` has a bucket. The arguments, but for `folder`, must outlive the copy.
Result<storage::PendingCopy> PrepareMigration(const Config& config, const storage::Path& folder,
                                              storage::FileSystem& files, postgres::Database& database);

}  // namespace manx::media
