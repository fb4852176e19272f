#include "search/collect/intervals.h"

#include <algorithm>
#include <array>

#include "base/time.h"

namespace manx::search::aggregate {
namespace {

// Half the usual length of each DateUnit. No change of the clocks makes a bucket shorter than that.
constexpr std::array<std::int64_t, 8> kHalfUnits{
    500, 30'000, 1'800'000, kDayMillis / 2, 3 * kDayMillis, 14 * kDayMillis, 45 * kDayMillis, 182 * kDayMillis};

}  // namespace

std::int64_t Intervals::KeyOf(std::int64_t instant) const {
  const std::int64_t shifted = std::clamp(instant, -kInstantMax, kInstantMax) - histogram_.offset;
  if (const auto* unit = std::get_if<DateUnit>(&histogram_.interval)) {
    return RoundDown(shifted, *unit, zone_) + histogram_.offset;
  }
  const std::int64_t length = std::get<std::int64_t>(histogram_.interval);
  const std::int64_t zone_offset = zone_.OffsetAt(shifted);
  return zone_.InstantOf(FloorDivide(shifted + zone_offset, length) * length, zone_offset) + histogram_.offset;
}

std::optional<std::int64_t> Intervals::NextKey(std::int64_t key) const {
  const auto* unit = std::get_if<DateUnit>(&histogram_.interval);
  const std::int64_t stride = unit != nullptr ? kHalfUnits[static_cast<std::size_t>(*unit)]
                                              : (std::get<std::int64_t>(histogram_.interval) + 1) / 2;
  for (std::int64_t instant = key + stride, tries = 0; tries < 32; instant += stride, ++tries) {
    if (const std::int64_t next = KeyOf(instant); next > key) return next;
  }
  return std::nullopt;
}

bool Intervals::ForEachKey(std::span<const std::int64_t> keys,
                           const std::function<bool(std::int64_t key)>& visit) const {
  std::optional<std::int64_t> first;
  std::optional<std::int64_t> last;
  if (histogram_.first) first = KeyOf(*histogram_.first + histogram_.offset);
  if (histogram_.last) last = KeyOf(*histogram_.last + histogram_.offset);
  for (const std::int64_t key : keys) {
    first = std::min(first.value_or(key), key);
    last = std::max(last.value_or(key), key);
  }
  for (auto key = first; key && last && *key <= *last; key = NextKey(*key)) {
    if (!visit(*key)) return false;
  }
  return true;
}

}  // namespace manx::search::aggregate
