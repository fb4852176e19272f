#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "feeds/order.h"
#include "feeds/serving.h"
#include "rank/top.h"
#include "search/candidates/candidates.h"

namespace manx::feeds {

// The best candidates that an order's rules let onto its page.
struct Selection {
  static Result<Selection> Make(const Order& order, const Serving& serving, search::Candidates& candidates,
                                std::span<const double> scores, Time now, Blocking blocking);

  std::vector<rank::Ranked> items;
  std::vector<std::string> ids;
  std::vector<std::string> unmapped_caps;  // Fields of `max_per` that the index lacks.
  bool has_more = false;
  // Of the candidates that scored above the page's last item.
  std::size_t seen_count = 0;
  std::size_t capped_count = 0;
};

}  // namespace manx::feeds
