#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "features/view_config.h"

namespace manx::features::flink {

// Flink evaluates no `where`. It keeps apart the events on which one could differ, and Manx evaluates it on one event
// of each group.
//
// For each field that some `where` reads: the numbers, as written, if it is only ever compared with numbers. Events
// on the same side of each then agree. Otherwise nothing, and only equal values agree.
using Cuts = std::map<std::size_t, std::optional<std::set<std::string>>>;

Cuts CutsOf(const ViewConfig& view, std::span<const Field> fields);

}  // namespace manx::features::flink
