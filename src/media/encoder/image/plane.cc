#include "media/encoder/image/plane.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numbers>
#include <utility>
#include <vector>

// Highway compiles this file once for each instruction set, and its headers must come in this order.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "media/encoder/image/plane.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace manx::media::encoder::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Mixes `taps` rows into one. The weights add up to 2^14, and the sums keep six bits below the point.
void MixRows(const std::uint8_t* rows, std::ptrdiff_t stride, const std::int16_t* weights, int taps, int width,
             std::uint8_t* HWY_RESTRICT out) {
  const hn::CappedTag<std::int16_t, Plane::kBlock / 2> words;
  const hn::Rebind<std::uint8_t, decltype(words)> bytes;
  const auto lanes = static_cast<int>(hn::Lanes(words));
  for (int column = 0; column < width; column += 2 * lanes) {
    auto left = hn::Set(words, 32);
    auto right = left;
    const std::uint8_t* samples = rows + column;
    for (int tap = 0; tap < taps; ++tap, samples += stride) {
      const auto weight = hn::Set(words, weights[tap]);
      const auto first = hn::ShiftLeft<7>(hn::PromoteTo(words, hn::LoadU(bytes, samples)));
      const auto second = hn::ShiftLeft<7>(hn::PromoteTo(words, hn::LoadU(bytes, samples + lanes)));
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
      // Highway 1.0's plain MulFixedPoint15 is not the one that the vector units have.
      left = hn::Add(left, hn::Add(hn::ShiftLeft<1>(hn::MulHigh(first, weight)), hn::Set(words, 1)));
      right = hn::Add(right, hn::Add(hn::ShiftLeft<1>(hn::MulHigh(second, weight)), hn::Set(words, 1)));
#else
      left = hn::Add(left, hn::MulFixedPoint15(first, weight));
      right = hn::Add(right, hn::MulFixedPoint15(second, weight));
#endif
    }
    hn::StoreU(hn::DemoteTo(bytes, hn::ShiftRight<6>(left)), bytes, out + column);
    hn::StoreU(hn::DemoteTo(bytes, hn::ShiftRight<6>(right)), bytes, out + column + lanes);
  }
}

// In blocks of 16 by 16: four rounds of interleaving the upper rows with the lower.
void Transpose(const std::uint8_t* in, std::ptrdiff_t in_stride, int width, int height, std::uint8_t* HWY_RESTRICT out,
               std::ptrdiff_t out_stride) {
  using Row = std::uint8_t __attribute__((vector_size(16)));
  for (int left = 0; left < width; left += 16) {
    for (int top = 0; top < height; top += 16) {
      Row rows[16];
#pragma GCC unroll 16
      for (int i = 0; i < 16; ++i) std::memcpy(&rows[i], in + (top + i) * in_stride + left, 16);
#pragma GCC unroll 4
      for (int round = 0; round < 4; ++round) {
        Row mixed[16];
#pragma GCC unroll 8
        for (int i = 0; i < 8; ++i) {
          mixed[2 * i] =
              __builtin_shufflevector(rows[i], rows[i + 8], 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
          mixed[2 * i + 1] = __builtin_shufflevector(rows[i], rows[i + 8], 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29,
                                                     14, 30, 15, 31);
        }
#pragma GCC unroll 16
        for (int i = 0; i < 16; ++i) rows[i] = mixed[i];
      }
#pragma GCC unroll 16
      for (int i = 0; i < 16; ++i) std::memcpy(out + (left + i) * out_stride + top, &rows[i], 16);
    }
  }
}

}  // namespace
}  // namespace manx::media::encoder::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace manx::media::encoder {
namespace {

HWY_EXPORT(MixRows);
HWY_EXPORT(Transpose);

constexpr int kOne = 1 << 14;
constexpr int kLobes = 3;

std::ptrdiff_t InBlocks(int count) {
  return (std::ptrdiff_t{count} + Plane::kBlock - 1) / Plane::kBlock * Plane::kBlock;
}

double Lanczos(double distance) {
  constexpr int kFineness = 1024;
  static const auto kTable = [] {
    std::array<double, kLobes * kFineness + 1> table{1};
    for (int i = 1; i < kLobes * kFineness; ++i) {
      const double angle = std::numbers::pi * i / kFineness;
      table[i] = kLobes * std::sin(angle) * std::sin(angle / kLobes) / (angle * angle);
    }
    return table;
  }();
  const double place = std::min<double>(std::abs(distance), kLobes) * kFineness + 0.5;
  return kTable[static_cast<std::size_t>(place)];
}

// For each new sample, the old ones that it mixes.
struct Filter {
  Filter(Axis from, Axis to) {
    const double spread = std::max(to.step / from.step, 1.0);
    taps = std::min(static_cast<int>(std::ceil(2 * kLobes * spread - 1e-9)), from.count);
    weights.resize(static_cast<std::size_t>(to.count) * taps);
    std::vector<double> exact(taps);
    for (int i = 0; i < to.count; ++i) {
      const double centre =
          std::clamp((to.start + (i + 0.5) * to.step - from.start) / from.step, 0.0, 1.0 * from.count) - 0.5;
      const int first = std::clamp(static_cast<int>(std::floor(centre - kLobes * spread)) + 1, 0, from.count - taps);
      firsts.push_back(first);
      double sum = 0;
      for (int tap = 0; tap < taps; ++tap) sum += exact[tap] = Lanczos((first + tap - centre) / spread);
      // Rounding the running total makes the weights add up exactly.
      double total = 0;
      for (int tap = 0, given = 0; tap < taps; ++tap) {
        total += exact[tap] * (kOne / sum);
        const int due =
            static_cast<int>(total + kOne + 0.5) - kOne;  // NOLINT(bugprone-incorrect-roundings): it is positive.
        weights[static_cast<std::size_t>(i) * taps + tap] = static_cast<std::int16_t>(due - std::exchange(given, due));
      }
    }
  }

  void Mix(int sample, const std::uint8_t* rows, std::ptrdiff_t stride, int width, std::uint8_t* out) const {
    HWY_DYNAMIC_DISPATCH(MixRows)(rows + firsts[sample] * stride, stride,
                                  &weights[static_cast<std::size_t>(sample) * taps], taps, width, out);
  }

  int taps = 0;
  std::vector<int> firsts;
  std::vector<std::int16_t> weights;
};

}  // namespace

// The spare block keeps rows whose length is a power of two from sharing the cache's sets.
Plane::Plane(Axis across, Axis down)
    : x(across),
      y(down),
      stride_(InBlocks(x.count) | kBlock),
      samples_(new std::uint8_t[stride_ * InBlocks(y.count)]) {}

// Vector code mixes rows, so each strip of rows is turned on its side for the second pass, and stays in the cache.
Plane Resample(const Plane& source, Axis x, Axis y) {
  constexpr int kStrip = Plane::kBlock;
  const Filter across(source.x, x);
  const Filter down(source.y, y);
  Plane out(x, y);
  Plane strip(source.x, {kStrip});
  Plane turned({kStrip}, source.x);
  Plane narrowed({kStrip}, x);
  for (int top = 0; top < y.count; top += kStrip) {
    for (int row = top; row < std::min(top + kStrip, y.count); ++row) {
      down.Mix(row, source.Row(0), source.stride(), source.x.count, strip.Row(row - top));
    }
    HWY_DYNAMIC_DISPATCH(Transpose)(strip.Row(0), strip.stride(), source.x.count, kStrip, turned.Row(0),
                                    turned.stride());
    for (int column = 0; column < x.count; ++column)
      across.Mix(column, turned.Row(0), turned.stride(), kStrip, narrowed.Row(column));
    HWY_DYNAMIC_DISPATCH(Transpose)(narrowed.Row(0), narrowed.stride(), kStrip, x.count, out.Row(top), out.stride());
  }
  return out;
}

Plane Oriented(const Plane& source, int orientation, int width, int height) {
  const bool turns = orientation >= 5;
  Plane out = turns ? Plane(source.y, source.x) : Plane(source.x, source.y);
  if (turns) {
    HWY_DYNAMIC_DISPATCH(Transpose)(source.Row(0), source.stride(), source.x.count, source.y.count, out.Row(0),
                                    out.stride());
    std::swap(width, height);
  } else {
    std::memcpy(out.Row(0), source.Row(0), static_cast<std::size_t>(source.stride()) * source.y.count);
  }
  if (orientation % 4 >= 2) {
    out.x.start = width - out.x.end();
    for (int row = 0; row < out.y.count; ++row) std::reverse(out.Row(row), out.Row(row) + out.x.count);
  }
  if (orientation % 4 == 3 || orientation % 4 == 0) {
    out.y.start = height - out.y.end();
    for (int row = 0; row < out.y.count / 2; ++row)
      std::swap_ranges(out.Row(row), out.Row(row + 1), out.Row(out.y.count - 1 - row));
  }
  return out;
}

}  // namespace manx::media::encoder
#endif
