#pragma once

#include <string>
#include <vector>

#include "app/tune/command.h"
#include "search/copy/index_spec.h"

namespace manx::app::tune {

// One layout of the index.
struct Variant {
  [[nodiscard]] std::string Text() const;
  [[nodiscard]] search::copy::IndexSpec SpecFrom(search::copy::IndexSpec original, int replicas) const;

  int shards = 1;
  std::string codec;
  std::string concurrent;  // "off", "on" or "auto".
  std::vector<std::string> without;
  bool is_repeat = false;
};

// Every combination. The first has all fields, and if there are others it comes again at the end, to show the noise.
Result<std::vector<Variant>> VariantsOf(const Options& options, const search::copy::IndexSpec& original);

}  // namespace manx::app::tune
