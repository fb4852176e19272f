#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "rank/feature_source.h"

namespace manx::rank {

// The same rows, but that those at `gaps` have null for every feature.
std::unique_ptr<EntityRows> WithGaps(std::unique_ptr<EntityRows> rows, const ViewShape& view,
                                     const std::vector<std::size_t>& gaps);

}  // namespace manx::rank
