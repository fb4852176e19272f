#pragma once

#include <filesystem>

#include "cluster/config.h"

namespace manx::app {

// Logs what an embedded server has left in `data` that a back end of `cluster` now stands in for.
void WarnOfUnreadData(const cluster::Config& cluster, const std::filesystem::path& data);

}  // namespace manx::app
