// The Flink job of a view, as SQL. docs/flink.md says what it does, and what it writes.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "cluster/config.h"
#include "features/tiles/plan.h"

namespace manx::features::flink {

// Of windows, and of checkpoints.
inline constexpr std::chrono::seconds kInterval{5};
// From the checkpoint that shows an event as read to the one that commits its partial tile.
inline constexpr auto kUsualDelay = 3 * kInterval;

// Why the view can have no job: a sentence for each cause.
std::vector<std::string> Obstacles(const Plan& plan, const events::StreamConfig& stream);

// A view whose features change gets another topic, so an old job never feeds a new table.
std::string PartialsTopicOf(const cluster::Topics& topics, const Plan& plan, const events::StreamConfig& stream);
inline std::string GroupOf(const std::string& partials_topic) { return partials_topic + ".flink"; }

// The statements, for Flink's SQL client. The view must have no obstacles.
std::string WriteJob(const cluster::Topics& topics, const Plan& plan, const events::StreamConfig& stream);

}  // namespace manx::features::flink
