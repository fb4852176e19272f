#include "media/spec/geometry.h"

#include <algorithm>
#include <cmath>

namespace manx::media {
namespace {

Placement Unpadded(Window window, Size size) { return {window, size, size}; }

Result<Placement> Cut(Size input, const std::array<Measure, 4>& crop) {
  const auto within = [](Measure at, int whole) { return std::clamp<double>(std::round(at.Of(whole)), 0, whole); };
  const double left = within(crop[0], input.width);
  const double top = within(crop[1], input.height);
  const Window window{left, top, within(crop[2], input.width) - left, within(crop[3], input.height) - top};
  if (window.width < 1 || window.height < 1) {
    return InvalidArgument("the crop leaves nothing of its {}x{} pixels", input.width, input.height);
  }
  return Unpadded(window, Rounded(window.width, window.height));
}

// What fills `target` at `scale`, as far as the input reaches.
Placement TrimTo(Size input, Size target, double scale, Gravity gravity) {
  const Size whole = Rounded(input.width * scale, input.height * scale);
  const Size size{std::min(whole.width, target.width), std::min(whole.height, target.height)};
  const double width = std::min<double>(size.width / scale, input.width);
  const double height = std::min<double>(size.height / scale, input.height);
  // A window that starts on a whole pixel needs no blending when the scale is 1.
  return Unpadded(
      {std::floor((input.width - width) * gravity.x), std::floor((input.height - height) * gravity.y), width, height},
      size);
}

}  // namespace

std::optional<Gravity> Gravity::Named(std::string_view name) {
  constexpr std::array<std::string_view, 9> kNames{"top-left", "top",         "top-right", "left",        "center",
                                                   "right",    "bottom-left", "bottom",    "bottom-right"};
  const auto place = std::ranges::find(kNames, name) - kNames.begin();
  if (place == std::ssize(kNames)) return std::nullopt;
  const auto [row, column] = std::div(static_cast<int>(place), 3);
  return Gravity{column / 2.0, row / 2.0};
}

Size Rounded(double width, double height) {
  const auto side = [](double length) { return static_cast<int>(std::clamp(std::round(length), 1.0, 1e9)); };
  return {side(width), side(height)};
}

Result<Placement> Place(Size input, const Framing& framing) {
  if (framing.crop) return Cut(input, *framing.crop);
  const Size target{framing.size.width > 0 ? framing.size.width : input.width,
                    framing.size.height > 0 ? framing.size.height : input.height};
  const auto allowed = [&](double scale) { return framing.zoom ? scale : std::min(scale, 1.0); };
  const double across = allowed(static_cast<double>(target.width) / input.width);
  const double down = allowed(static_cast<double>(target.height) / input.height);
  const auto scaled = [&](double x, double y) {
    return Unpadded(Window::Over(input), Rounded(input.width * x, input.height * y));
  };
  const double inside = std::min(across, down);
  const double outside = std::max(across, down);
  switch (framing.strategy) {
    case Strategy::kFit:
      return scaled(inside, inside);
    case Strategy::kMinFit:
      return scaled(outside, outside);
    case Strategy::kStretch:
      return scaled(across, down);
    case Strategy::kFillCrop:
      return TrimTo(input, target, outside, framing.gravity);
    case Strategy::kCrop:
      return TrimTo(input, target, std::max(outside, 1.0), framing.gravity);
    case Strategy::kPad:
      break;
  }
  Placement padded = scaled(inside, inside);
  padded.canvas = target;
  padded.left = static_cast<int>((target.width - padded.scaled.width) * framing.gravity.x);
  padded.top = static_cast<int>((target.height - padded.scaled.height) * framing.gravity.y);
  return padded;
}

}  // namespace manx::media
