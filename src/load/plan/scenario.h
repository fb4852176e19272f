#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/result.h"
#include "load/plan/plan.h"

namespace manx::load {

// A scenario file, with the files that it names read in. docs/load.md has its keys.
struct Scenario {
  static Result<Scenario> Read(const std::filesystem::path& file);

  Plan plan;        // Without a URL, and with stages only if the file has `stages`.
  double rate = 0;  // This and the next are 0 when the file does not say.
  Nanos duration{};
  std::vector<std::string> requirements;
};

// All of a file of at most kPlanBytesMax.
Result<std::string> ReadWholeFile(const std::filesystem::path& file);

}  // namespace manx::load
