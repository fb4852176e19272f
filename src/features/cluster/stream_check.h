#pragma once

#include <memory>
#include <span>

#include "features/cluster/context.h"
#include "features/tiles/plan.h"

namespace manx::features {

// Makes the stream's topics if they are missing. Fails with kConflict when the topic has lost what was read from it, or
// when a rebuild of one of its `views` could not read the messages that it holds. Views of other streams are ignored.
// Gives the facts to store once the configuration is accepted.
Result<StreamFacts> CheckStream(const ClusterContext& context, const Source& source,
                                std::span<const std::shared_ptr<const Plan>> views);

}  // namespace manx::features
