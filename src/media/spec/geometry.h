// Where a picture's pixels go under a resize strategy. Images, video and thumbnails share it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/result.h"

namespace manx::media {

inline constexpr int kSideMax = 25'000;

struct Size {
  int width = 0;
  int height = 0;

  [[nodiscard]] std::int64_t pixels() const { return std::int64_t{width} * height; }
  bool operator==(const Size&) const = default;
};

struct Window {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;

  static Window Over(Size size) { return {0, 0, static_cast<double>(size.width), static_cast<double>(size.height)}; }
};

// The share of the spare room that lies to the left and above.
struct Gravity {
  double x = 0.5;
  double y = 0.5;

  // "center", "top", "bottom-left" and the like.
  static std::optional<Gravity> Named(std::string_view name);
};

// Pixels or seconds, or a percentage of the whole.
struct Measure {
  double value = 0;
  bool percent = false;

  [[nodiscard]] double Of(double whole) const { return percent ? whole * value / 100 : value; }
};

enum class Strategy { kFit, kMinFit, kFillCrop, kPad, kStretch, kCrop };

struct Framing {
  Size size;  // A side of 0 is the input's.
  Strategy strategy = Strategy::kFit;
  bool zoom = true;
  Gravity gravity;
  std::optional<std::array<Measure, 4>> crop;  // x1, y1, x2, y2.
};

// `window` of the input is scaled to `scaled`, and put on `canvas` at `left` and `top`.
struct Placement {
  Window window;
  Size scaled;
  Size canvas;
  int left = 0;
  int top = 0;
};

// At least 1 by 1.
Size Rounded(double width, double height);

// Fails for a crop that misses the picture.
Result<Placement> Place(Size input, const Framing& framing);

}  // namespace manx::media
