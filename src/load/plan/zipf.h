#pragma once

#include <cstdint>

#include "base/random.h"

namespace manx::load {

// Ranks from 1 to `count`, each with a chance that goes as 1 / rank^exponent. It needs no table: this is Hörmann and
// Derflinger's rejection-inversion.
class Zipf {
 public:
  // `exponent` is above 0.
  Zipf(std::uint64_t count, double exponent);

  std::uint64_t Draw(SplitMix& random) const;

 private:
  // The area under x^-exponent from 1 to x, and its inverse.
  [[nodiscard]] double Area(double x) const;
  [[nodiscard]] double PlaceOf(double area) const;

  double count_;
  double exponent_;
  double first_area_;
  double last_area_;
};

}  // namespace manx::load
