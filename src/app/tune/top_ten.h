// How much a layout changes what searches find.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/interruption.h"
#include "load/plan/plan.h"
#include "search/copy/remote.h"

namespace manx::app::tune {

struct Answers {
  // For each of the plan's first searches, one after the other: the ids of its first ten hits; none if it failed.
  // An _msearch has a list for each of its searches.
  std::vector<std::vector<std::vector<std::string>>> tops;
  std::uint64_t empty = 0;   // Those that matched nothing.
  std::string kind_failure;  // Why, if all the searches of one of the scenario's requests failed.
};

// `manx` spells the failures.
Result<Answers> AskFirstSearches(const load::Plan& plan, const search::copy::Remote& manx,
                                 const Interruption& interruption);

// Over the searches that have hits on either side.
struct TopTenChange {
  static TopTenChange Between(const Answers& first, const Answers& second);

  std::uint64_t searches = 0;
  double replaced = 0;   // The mean share of the hits that the other side lacks.
  double differing = 0;  // The share of searches whose hits differ at all, if only in their order.
};

}  // namespace manx::app::tune
