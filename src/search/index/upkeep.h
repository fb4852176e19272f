#pragma once

#include <thread>
#include <vector>

#include "search/index/local_catalog.h"

namespace manx::search {

// Three threads for all of a catalog's indexes: one refreshes, one commits and one merges. They end with it.
class Upkeep {
 public:
  explicit Upkeep(const LocalCatalog& catalog);

 private:
  std::vector<std::jthread> threads_;
};

}  // namespace manx::search
