#pragma once

#include "features/cluster/route.h"
#include "features/cluster/shuffle.h"

namespace manx::features::flink {

// What a run of the topic that a view's job writes holds: partial tiles, and the events that the job passed on whole.
// Their offsets are those of that topic. A message that is neither becomes a dead letter. Fails as
// SourceLog::EventsOf() does.
Result<Shuffle> ReadPartials(const ClusterContext& context, const Route& route, const kafka::Run& run);

}  // namespace manx::features::flink
