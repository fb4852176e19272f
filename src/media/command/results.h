#pragma once

#include "media/command/run.h"
#include "media/store/record.h"

namespace manx::media {

// Copies each result from `folder` to OUT/STEP/NAME, never over an input. Gives the status, with paths for its URLs.
Result<Json> WriteResults(const Record& record, const std::filesystem::path& folder, const RunOptions& options);

}  // namespace manx::media
