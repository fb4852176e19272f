// The seam between evaluation and the store of sticky assignments.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"

namespace manx::experiments {

// One unit's assignments: pairs of "EXPERIMENT__bucketVersion" and a variation's key, sorted by the first, which is
// unique.
using StickyDocument = std::vector<std::pair<std::string, std::string>>;

// Null when there is none.
inline const std::string* FindAssignment(const StickyDocument& document, std::string_view key) {
  const auto place = std::ranges::lower_bound(document, key, {}, &StickyDocument::value_type::first);
  return place != document.end() && place->first == key ? &place->second : nullptr;
}

// A unit is an attribute's name and its value as text; GrowthBook's key for it is "attribute||value".
// Safe to call from any thread.
class StickyAssignments {
 public:
  virtual ~StickyAssignments() = default;

  // Null when the unit has none. With Blocking::kNever, fails with kWouldBlock if only the disk can tell.
  virtual Result<std::shared_ptr<const StickyDocument>> Find(std::string_view attribute, std::string_view value,
                                                             Blocking blocking) = 0;

  // Adds or replaces at least one assignment; the next Find() sees them. Never waits. The unit was looked up just
  // before.
  virtual void Assign(std::string_view attribute, std::string_view value, const StickyDocument& assignments) = 0;
  // Comes before an Assign() that replaces `variation`, which Find() gave and the rule no longer has. So a store that
  // several nodes write can tell that from a race.
  virtual void Retire(std::string_view /*attribute*/, std::string_view /*value*/,
                      std::string_view /*experiment_and_version*/, std::string_view /*variation*/) {}
};

}  // namespace manx::experiments
