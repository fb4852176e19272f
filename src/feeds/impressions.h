// A page as events of its feed's `log`.
#pragma once

#include <string_view>

#include "events/read/whole_text.h"
#include "feeds/page.h"

namespace manx::feeds {

// Whether the stream has a field for what the ranker read.
bool LogsInputs(const events::StreamConfig& stream);

// The stream's fields are filled by their names, and converted as those of any event are. `now` is the page's time.
Result<events::ReadEvents> ImpressionsOf(Page& page, const Order& order, const Config& config,
                                         std::string_view request_id, const events::StreamConfig& stream, Time now,
                                         events::Arrival arrival);

void WriteInputs(const Page& page, std::size_t item, JsonWriter& json);

}  // namespace manx::feeds
