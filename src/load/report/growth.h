#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "load/scraper.h"

namespace manx::load {

struct Growth {
  double since;  // The second.
  double per_minute;
};

// Whether a series is still rising steadily at its end: over all of it, its last half or its last quarter, the lowest
// value of each fifth is above that of the one before. Lowest values see through a sawtooth and through spikes. A rise
// that is tiny, or that levels off, does not count.
std::optional<Growth> FindGrowth(std::string_view name, std::span<const Sample> samples);

}  // namespace manx::load
