// Which messages Flink may aggregate, as patterns in Java's dialect.
//
// A message is plain when its text alone shows that Manx would take it, and what it would read. Every other message is
// passed on as it came, for Manx to judge; so the two cannot disagree about an odd spelling.
#pragma once

#include <string>
#include <string_view>

#include "events/stream_config.h"
#include "features/tiles/partial_layout.h"

namespace manx::features::flink {

// The stream's names must be identifiers.
std::string PlainEventPattern(const events::StreamConfig& stream, const PartialLayout& layout);

// In a plain message, its group 1 is the value as it is written. A null gives no match.
std::string ValuePattern(std::string_view name);

}  // namespace manx::features::flink
