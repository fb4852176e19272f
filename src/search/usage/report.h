// Where an index's bytes go, beside how often searches used them.
#pragma once

#include "base/json_writer.h"
#include "base/result.h"
#include "search/index/snapshot.h"

namespace manx::search {

// One object, with the largest field first. It reads a sample of the sources.
Status WriteUsage(const Snapshot& snapshot, JsonWriter& out);

}  // namespace manx::search
