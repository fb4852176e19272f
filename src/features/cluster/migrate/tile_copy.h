#pragma once

#include "features/cluster/migrate/event_copy.h"
#include "features/cluster/route.h"
#include "features/writer/checkpoint_keys.h"
#include "storage/copied.h"

namespace manx::features {

// Fills a table from the view's checkpoint, which is up to date, and makes it the view's build in
// place of any that nodes began on the empty topic.
Result<storage::Copied> CopyTiles(const ClusterContext& context, const Source& source,
                                  const std::shared_ptr<const Plan>& plan, const EventCopy& events,
                                  const storage::KeyValueStore& checkpoints);

}  // namespace manx::features
