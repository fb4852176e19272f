#include "media/encoder/image/plane.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>
#include <vector>

#include "base/every_target.h"

namespace manx::media::encoder {
namespace {

class Resampling : public EveryTarget {};
MANX_TEST_EVERY_TARGET(Resampling);

Plane Noise(int width, int height, std::mt19937& random) {
  Plane plane({width}, {height});
  for (int row = 0; row < height; ++row) std::generate_n(plane.Row(row), width, [&] { return 64 + random() % 128; });
  return plane;
}

// Lanczos-3 by its definition.
std::vector<double> Weights(int count, Axis to, int sample) {
  const auto sinc = [](double x) { return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x); };
  std::vector<double> weights;
  double sum = 0;
  for (int i = 0; i < count; ++i) {
    const double x = (i + 0.5 - to.start - (sample + 0.5) * to.step) / std::max(to.step, 1.0);
    sum += weights.emplace_back(std::abs(x) < 3 ? sinc(x) * sinc(x / 3) : 0);
  }
  for (double& weight : weights) weight /= sum;
  return weights;
}

TEST_P(Resampling, IsLanczosToALevelOrSo) {
  for (unsigned seed = 1; seed <= 30; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto up_to = [&](int most) { return 1 + static_cast<int>(random() % most); };
    const auto part_of = [&](int count) {
      const int samples = count / 8 + up_to(80);
      const double start = count * (up_to(30) - 1) / 100.0;
      return Axis{samples, start, (count - start) / samples};
    };
    const int width = up_to(140);
    const Plane source = Noise(width, up_to(140), random);
    const Axis x = part_of(source.x.count);
    const Axis y = part_of(source.y.count);
    const Plane result = Resample(source, x, y);
    for (int check = 0; check < 100; ++check) {
      const int column = up_to(x.count) - 1;
      const int row = up_to(y.count) - 1;
      const auto across = Weights(source.x.count, x, column);
      const auto down = Weights(source.y.count, y, row);
      double expected = 0;
      for (int j = 0; j < source.y.count; ++j) {
        for (int i = 0; i < source.x.count; ++i) expected += down[j] * across[i] * source.Row(j)[i];
      }
      ASSERT_NEAR(result.Row(row)[column], expected, 1.8) << column << ", " << row;
    }
  }
}

TEST_P(Resampling, KeepsAFlatColourAndClipsOvershoot) {
  Plane source({200}, {3});
  for (int row = 0; row < 3; ++row) std::fill_n(std::fill_n(source.Row(row), 100, 0), 100, 255);
  const Plane result = Resample(source, {300, 0, 2.0 / 3}, {1, 0, 3});
  for (int column = 0; column < 300; ++column) {
    const int level = column < 150 ? result.Row(0)[column] : 255 - result.Row(0)[column];
    EXPECT_LE(level, std::abs(column - 150) > 6 ? 0 : 80) << column;
  }
}

TEST_P(Resampling, TurnsAsExifSays) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const Plane source = Noise(70, 33, random);
  // Where the stored sample (5, 2) is shown.
  const std::array<std::pair<int, int>, 8> places{
      {{5, 2}, {64, 2}, {64, 30}, {5, 30}, {2, 5}, {30, 5}, {30, 64}, {2, 64}}};
  for (int orientation = 1; orientation <= 8; ++orientation) {
    const auto [column, row] = places[orientation - 1];
    EXPECT_EQ(Oriented(source, orientation, 70, 33).Row(row)[column], source.Row(2)[5]) << orientation;
  }
}

}  // namespace
}  // namespace manx::media::encoder
