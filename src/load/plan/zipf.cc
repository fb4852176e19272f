#include "load/plan/zipf.h"

#include <algorithm>
#include <cmath>

namespace manx::load {

Zipf::Zipf(std::uint64_t count, double exponent)
    : count_(static_cast<double>(count)),
      exponent_(exponent),
      first_area_(Area(1.5) - 1),
      last_area_(Area(count_ + 0.5)) {}

double Zipf::Area(double x) const {
  const double power = 1 - exponent_;
  return power == 0 ? std::log(x) : std::expm1(power * std::log(x)) / power;
}

double Zipf::PlaceOf(double area) const {
  const double power = 1 - exponent_;
  return std::exp(power == 0 ? area : std::log1p(std::max(power * area, -1.0)) / power);
}

std::uint64_t Zipf::Draw(SplitMix& random) const {
  for (;;) {
    const double area = first_area_ + ShareOf(random.Next()) * (last_area_ - first_area_);
    const double place = PlaceOf(area);
    const double rank = std::clamp(std::round(place), 1.0, count_);
    // Each rank keeps as much of the strip around it as its weight, which is always at least the upper half.
    if (place >= rank || area >= Area(rank + 0.5) - std::pow(rank, -exponent_)) return static_cast<std::uint64_t>(rank);
  }
}

}  // namespace manx::load
