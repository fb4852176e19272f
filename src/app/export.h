#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

namespace manx::app {

// Prints the Python file of Feast definitions for the configuration's views.
Status ExportFeast(const std::filesystem::path& config, std::string_view url);

// Prints the Flink jobs of the configuration's views, or of the named ones, and warns of what gets none.
Status ExportFlinkSql(const std::filesystem::path& config, std::span<const std::string> views);

}  // namespace manx::app
