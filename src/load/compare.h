// manx load compare: tells a regression from noise.
#pragma once

#include <filesystem>
#include <vector>

#include "base/result.h"

namespace manx::load {

struct CompareOptions {
  std::vector<std::filesystem::path> files;  // Before and after, and more such pairs.
  double threshold_percent = 10;
  bool json = false;
};

// Prints each figure's change with its interval. Fails too when one is a regression.
Status RunCompare(const CompareOptions& options);

}  // namespace manx::load
