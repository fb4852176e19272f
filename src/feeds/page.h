// One page of a feed: decide the ranker, find the candidates, score them, and pick the best. It knows nothing of HTTP.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "feeds/ranker_choice.h"
#include "feeds/selection.h"

namespace manx::search {
class Catalog;
}

namespace manx::feeds {

// The services that a reload leaves as they are.
struct Sources {
  const experiments::SdkContext& flags;
  search::Catalog& indexes;
  search::ViewMaker& views;
};

struct Page {
  // Is told a literal name as each stage ends.
  using EndStage = std::function<void(std::string_view name)>;

  // It has no effect, so after kWouldBlock it can be made again. `order` must outlive the result.
  static Result<Page> Make(const Order& order, const Serving& serving, const Sources& sources, bool wants_inputs,
                           Time now, const EndStage& end_stage, Blocking blocking);

  RankerChoice choice;
  search::Candidates candidates;
  Selection selection = {};
  std::vector<rank::Input> inputs = {};  // A row for each item, if they were wanted.
  std::vector<std::string> warnings = {};
};

}  // namespace manx::feeds
