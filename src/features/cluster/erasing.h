#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "features/cluster/view_table.h"

namespace manx::features {

// Erases entities from the `tables` of one stream, and from whatever is built from it later. It waits for the writers,
// and is safe to repeat.
//
// The tombstone is stored with the ends of the topic's partitions. Once the tables have every earlier event, the keys
// follow those events through each view's topic, so that no replay can bring them back.
Status EraseEverywhere(const ClusterContext& context, const Source& source,
                       std::span<const std::shared_ptr<ViewTable>> tables, const Erasure& erasure,
                       const std::atomic<bool>& stopping);

}  // namespace manx::features
