#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "search/collect/aggregation.h"

namespace manx::search::aggregate {

// The keys of a date histogram's buckets. What it is given must outlive it.
class Intervals {
 public:
  Intervals(const DateHistogramAggregation& histogram, const Zone& zone) : histogram_(histogram), zone_(zone) {}

  [[nodiscard]] std::int64_t KeyOf(std::int64_t instant) const;
  // Nothing at the end of time.
  [[nodiscard]] std::optional<std::int64_t> NextKey(std::int64_t key) const;
  // Visits every key that `keys` and the extended bounds span, in order, until `visit` returns false. Returns whether
  // it came to the end.
  bool ForEachKey(std::span<const std::int64_t> keys, const std::function<bool(std::int64_t key)>& visit) const;

 private:
  const DateHistogramAggregation& histogram_;
  const Zone& zone_;
};

}  // namespace manx::search::aggregate
