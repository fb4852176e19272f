// Decides where a view's table comes from.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "events/stream_config.h"
#include "features/history/history.h"
#include "features/writer/checkpoint_keys.h"

namespace manx::features {

struct ViewOrder {
  std::shared_ptr<const Plan> plan;
  // The table whose aggregates it takes over. The others are filled from the log.
  std::optional<StoredTable> source;
  bool reopens_source = false;  // The source has this very layout, and nobody else uses it.
};

// Chooses among `tables`, which must each have a checkpoint. Fails with kConflict when the plan needs events that
// retention has dropped.
Result<ViewOrder> OrderView(std::shared_ptr<const Plan> plan, const events::StreamConfig& stream,
                            std::span<const StoredTable> tables, bool tables_are_open, const History::Facts& history,
                            Time now);

}  // namespace manx::features
