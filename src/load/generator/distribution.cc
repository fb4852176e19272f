#include "load/generator/distribution.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace manx::load {
namespace {

constexpr int kFineBits = 6;

std::size_t IndexOf(std::uint64_t nanos) {
  const int shift = std::max(static_cast<int>(std::bit_width(nanos)) - kFineBits - 1, 0);
  return (static_cast<std::size_t>(shift) << kFineBits) + (nanos >> shift);
}

double MiddleOf(std::size_t index) {
  const int shift = std::max(static_cast<int>(index >> kFineBits) - 1, 0);
  return std::ldexp(static_cast<double>(index - (static_cast<std::size_t>(shift) << kFineBits)) + 0.5, shift);
}

}  // namespace

std::uint64_t& Distribution::Bucket(std::size_t index) {
  if (counts_.empty() || index < first_) {
    counts_.insert(counts_.begin(), counts_.empty() ? 1 : first_ - index, 0);
    first_ = static_cast<std::uint16_t>(index);
  }
  if (index - first_ >= counts_.size()) counts_.resize(index - first_ + 1);
  return counts_[index - first_];
}

void Distribution::Record(Nanos duration) {
  duration = std::max(duration, Nanos::zero());
  ++Bucket(IndexOf(static_cast<std::uint64_t>(duration.count())));
  ++count_;
  sum_ += static_cast<double>(duration.count());
  min_ = std::min(min_, duration);
  max_ = std::max(max_, duration);
}

void Distribution::Add(const Distribution& other) {
  if (other.counts_.empty()) return;
  Bucket(other.first_ + other.counts_.size() - 1);
  for (std::size_t i = 0; i < other.counts_.size(); ++i) Bucket(other.first_ + i) += other.counts_[i];
  count_ += other.count_;
  sum_ += other.sum_;
  min_ = std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
}

Nanos Distribution::mean() const { return Nanos(count_ == 0 ? 0 : std::llround(sum_ / static_cast<double>(count_))); }

std::uint64_t Distribution::RankOf(double share, std::uint64_t count) {
  // 99.9% of 1,000 is 999, whichever way the double rounds.
  return std::max<std::uint64_t>(
      static_cast<std::uint64_t>(std::ceil(share * static_cast<double>(count) * (1 - 1e-14))), 1);
}

Nanos Distribution::AtRank(std::uint64_t rank) const {
  if (rank >= count_) return max_;
  if (rank <= 1) return min_;
  std::uint64_t seen = 0;
  for (std::size_t i = 0; i < counts_.size(); ++i) {
    seen += counts_[i];
    if (seen < rank) continue;
    return std::max(
        min_, Nanos(static_cast<std::int64_t>(std::min(MiddleOf(first_ + i), static_cast<double>(max_.count())))));
  }
  return max_;
}

}  // namespace manx::load
