// `manx search copy`: copies indexes between servers that speak OpenSearch's API.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/result.h"
#include "search/copy/remote.h"

namespace manx::search::copy {

struct Options {
  std::string index;  // Or an alias, a list or a pattern.
  Address from;
  Address to;
  Reach reach;
  std::string new_name;
  std::vector<std::pair<std::string, std::string>> settings;
  bool no_aliases = false;
  bool global_scoring = false;
  bool overwrite = false;
};

// Prints a line for each index on standard output.
Status RunCopy(const Options& options);

}  // namespace manx::search::copy
