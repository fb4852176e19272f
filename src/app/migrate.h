#pragma once

#include <filesystem>

#include "base/result.h"

namespace manx::app {

struct MigrateOptions {
  std::filesystem::path config;
  std::filesystem::path data = "./manx-data";
  bool global_scoring = false;  // Protected indexes may give up their private scores.
  bool json = false;
};

// Copies a stopped server's data folder into the back ends that the file names, and prints the counts of both sides.
// It fails when they differ.
Status Migrate(const MigrateOptions& options);

}  // namespace manx::app
