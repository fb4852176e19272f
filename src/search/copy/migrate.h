// Search's part of `manx migrate`. `data` is a data folder that the caller has claimed, and `config.opensearch` is set.
#pragma once

#include "base/result.h"
#include "search/config.h"
#include "storage/copied.h"
#include "storage/file_system.h"

namespace manx::search::copy {

// Changes nothing in OpenSearch. Fails for an index that cannot be defined there, for a protected one with private
// scores unless `global_scoring` gives those up, and where OpenSearch has other documents under an index's name.
// The copy takes and verifies every index, with its aliases, and goes on from where an earlier run stopped. Nodes may
// be running, but must not write to these indexes. `config` and `files` must outlive it.
Result<storage::PendingCopy> PrepareMigration(const Config& config, storage::FileSystem& files,
                                              const storage::Path& data, bool global_scoring);

}  // namespace manx::search::copy
