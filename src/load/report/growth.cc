#include "load/report/growth.h"

#include <algorithm>
#include <array>

namespace manx::load {
namespace {

constexpr std::size_t kParts = 5;
// Fewer would often rise five times in a row by chance, with three looks at each of many series.
constexpr std::size_t kTailSamplesMin = 20;

std::optional<Growth> GrowthOver(std::span<const Sample> samples, double rise_min) {
  std::array<Sample, kParts> floors{};
  for (std::size_t part = 0; part < kParts; ++part) {
    const std::size_t begin = samples.size() * part / kParts;
    floors[part] =
        std::ranges::min(samples.subspan(begin, samples.size() * (part + 1) / kParts - begin), {}, &Sample::value);
    if (part > 0 && floors[part].value <= floors[part - 1].value) return std::nullopt;
  }
  const double rise = floors.back().value - floors.front().value;
  const bool levels_off = floors.back().value - floors[kParts - 2].value < rise / (kParts - 1) / 2;
  if (levels_off || rise < std::max(rise_min, 0.02 * floors.front().value)) return std::nullopt;
  return Growth{samples.front().second, 60 * rise / (floors.back().second - floors.front().second)};
}

}  // namespace

std::optional<Growth> FindGrowth(std::string_view name, std::span<const Sample> samples) {
  if (name.starts_with(kCpuSeries) || samples.size() < kParts) return std::nullopt;
  const bool is_time = name.find("_seconds") != std::string_view::npos;
  const double rise_min = name.find("_bytes") != std::string_view::npos ? 1 << 20 : is_time ? 0.1 : 4;
  for (const std::size_t count : {samples.size(), samples.size() / 2, samples.size() / 4}) {
    if (count < samples.size() && count < kTailSamplesMin) break;
    if (const auto growth = GrowthOver(samples.last(count), rise_min)) return growth;
  }
  return std::nullopt;
}

}  // namespace manx::load
