// manx media run: one Assembly, with no server.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "media/config.h"

namespace manx::media {

struct RunOptions {
  std::filesystem::path steps;
  std::vector<std::filesystem::path> files;
  std::filesystem::path out;
  std::vector<std::string> fields;  // Each as NAME=VALUE.
};

// Shows progress on standard error, and prints the status as JSON.
Status RunAssembly(Config config, std::size_t cores, const RunOptions& options);

}  // namespace manx::media
