// The stream in which a feed records what it showed.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "events/stream_config.h"
#include "feeds/config.h"

namespace manx::feeds {

// What every feed can say of an item, whatever its keys and inputs.
enum class Logged { kRequestId, kFeed, kUser, kItem, kPosition, kRanker, kScore, kInputs };
// By Logged.
std::span<const Field> LoggedFields();

// Checks the feed's `log` against `streams`, of which the first `declared` are the file's, or adds a stream for it.
Status PrepareLogStream(const Config& config, const Feed& feed, std::size_t declared,
                        std::vector<events::StreamConfig>& streams);

}  // namespace manx::feeds
