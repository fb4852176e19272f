#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include "load/plan/plan.h"

namespace manx::load {

// Durations, counted in buckets that are at most 1/64 of their value wide. Any two add up without loss.
class Distribution {
 public:
  auto Members() { return std::tie(first_, counts_, count_, sum_, min_, max_); }

  void Record(Nanos duration);
  void Add(const Distribution& other);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  // These three are 0 when it is empty.
  [[nodiscard]] Nanos mean() const;
  // The least value that `share` of all are not above, to within 0.8%. For 0 and 1 it is exact.
  [[nodiscard]] Nanos Quantile(double share) const { return AtRank(RankOf(share, count_)); }
  // From 1.
  [[nodiscard]] Nanos AtRank(std::uint64_t rank) const;

  static std::uint64_t RankOf(double share, std::uint64_t count);

 private:
  std::uint64_t& Bucket(std::size_t index);

  std::uint16_t first_ = 0;  // The index of counts_[0].
  std::vector<std::uint64_t> counts_;
  std::uint64_t count_ = 0;
  double sum_ = 0;
  Nanos min_ = Nanos::max();
  Nanos max_{};
};

}  // namespace manx::load
