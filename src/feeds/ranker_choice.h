#pragma once

#include <memory>
#include <string>

#include "experiments/pending_decision.h"
#include "feeds/order.h"
#include "rank/rankers.h"

namespace manx::feeds {

// The ranker of one page: the order's, else the flag's, else the feed's own.
struct RankerChoice {
  static Result<RankerChoice> Make(const Order& order, const rank::Rankers& rankers,
                                   const experiments::SdkContext& flags, Blocking blocking);

  std::string name;
  const rank::Ranker* ranker = nullptr;
  // Null unless the user gets what the flag decided.
  std::unique_ptr<experiments::PendingDecision> pending;
  std::string fallback_cause;  // Empty unless the flag was passed over.
};

}  // namespace manx::feeds
