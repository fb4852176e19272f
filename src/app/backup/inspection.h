#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "storage/file_system.h"

namespace manx::app {

struct Inspection {
  std::uint64_t files = 0;
  std::uint64_t media_files_without_sums = 0;
  std::vector<std::string> damage;
};

// Finds the damaged and the missing files of a data folder which no server has. It changes nothing, and passes over
// what a crash may leave half written.
Inspection InspectDataFolder(const storage::Path& data);

}  // namespace manx::app
