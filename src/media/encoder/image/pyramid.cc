#include "media/encoder/image/pyramid.h"

#include <algorithm>
#include <cmath>

namespace manx::media::encoder {
namespace {

// A plane that was itself resampled serves only when it has this much detail to spare.
constexpr double kSpareDetail = 1.9;
constexpr double kRatioMax = 8;
constexpr std::size_t kLevelsMax = 8;

bool Serves(Axis level, Axis wanted) {
  constexpr double kSlack = 1e-6;
  return level.step * kSpareDetail <= wanted.step && level.start <= wanted.start + kSlack &&
         level.end() >= wanted.end() - wanted.step / 2 - kSlack;
}

// A stop on the way, where one step would be too far.
Axis Toward(Axis from, Axis wanted) {
  const double ratio = std::clamp(wanted.step / from.step / 2, 1.0, kRatioMax);
  const int count = static_cast<int>(std::ceil(from.count / ratio));
  return {count, from.start, from.step * from.count / count};
}

std::shared_ptr<Plane> Make(Planes& levels, Axis x, Axis y) {
  std::shared_ptr<Plane> from = levels.front();
  for (const auto& level : levels) {
    if (Serves(level->x, x) && Serves(level->y, y) && level->x.step * level->y.step > from->x.step * from->y.step)
      from = level;
  }
  const auto step_to = [&](Axis across, Axis down) {
    from = std::make_shared<Plane>(Resample(*from, across, down));
    if (levels.size() < kLevelsMax && across.step > levels.front()->x.step) levels.push_back(from);
  };
  const auto too_far = [](Axis a, Axis b) { return a.count > 1 && b.step > a.step * kRatioMax; };
  while (too_far(from->x, x) || too_far(from->y, y)) step_to(Toward(from->x, x), Toward(from->y, y));
  step_to(x, y);
  return from;
}

}  // namespace

Pyramid::Pyramid(const Planes& decoded) {
  for (const auto& plane : decoded) levels_.push_back({plane});
}

Planes Pyramid::Scaled(Window window, Size size, bool halve_colour) {
  Planes planes;
  for (Planes& levels : levels_) {
    const int factor = halve_colour && !planes.empty() ? 2 : 1;
    planes.push_back(Make(levels, {(size.width + factor - 1) / factor, window.left, factor * window.width / size.width},
                          {(size.height + factor - 1) / factor, window.top, factor * window.height / size.height}));
  }
  return planes;
}

std::vector<std::uint8_t> ToRgb(const Planes& planes) {
  const Plane& luma = *planes.front();
  std::vector<std::uint8_t> rgb(std::size_t{3} * luma.x.count * luma.y.count);
  const std::vector<std::uint8_t> neutral(luma.x.count, 128);
  const auto level = [](int fixed) { return static_cast<std::uint8_t>(std::clamp(fixed >> 16, 0, 255)); };
  std::uint8_t* out = rgb.data();
  for (int row = 0; row < luma.y.count; ++row) {
    const std::uint8_t* ys = luma.Row(row);
    const std::uint8_t* cbs = planes.size() == 1 ? neutral.data() : planes[1]->Row(row);
    const std::uint8_t* crs = planes.size() == 1 ? neutral.data() : planes[2]->Row(row);
    for (int column = 0, width = luma.x.count; column < width; ++column) {
      // JFIF's matrix, times 2^16.
      const int y = (ys[column] << 16) + (1 << 15);
      const int cb = cbs[column] - 128;
      const int cr = crs[column] - 128;
      *out++ = level(y + 91881 * cr);
      *out++ = level(y - 22554 * cb - 46802 * cr);
      *out++ = level(y + 116130 * cb);
    }
  }
  return rgb;
}

}  // namespace manx::media::encoder
