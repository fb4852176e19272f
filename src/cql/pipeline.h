#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cql/host.h"

namespace manx::cql {

struct Call {
  const Values* values = nullptr;
  std::string paging_state = {};
  std::optional<Page> page = {};
};

// Sends each host its calls of one statement, all hosts at once and up to 128 calls at a time each. Calls that are
// answered get their page. Returns the worst failure: kConflict if trying again cannot help.
Status RunPipelines(const std::string& statement, const std::map<Host*, std::vector<Call*>>& calls,
                    Duration silence_max);

}  // namespace manx::cql
