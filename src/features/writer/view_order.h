// Decides where a view's table comes from, and whether stored events can follow a configuration at all.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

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

// Fails with kConflict when the view reads a field in a type that stored events cannot be read as.
Status CheckTypes(const ViewConfig& view, std::span<const Field> fields, std::span<const Field> stored_fields);

// Fails with kConflict when the stored events lack a part of the view's key.
Status CheckKey(const ViewConfig& view, std::span<const Field> stored_fields);

// Chooses among `tables`, which must each have a checkpoint. Fails with kConflict when the plan needs events that
// retention has dropped.
Result<ViewOrder> OrderView(std::shared_ptr<const Plan> plan, const events::StreamConfig& stream,
                            std::span<const StoredTable> tables, bool tables_are_open, const History::Facts& history,
                            Time now);

// The first of the aggregate's windows that holds events from before `since`, or null.
const NamedWindow* WindowBefore(Time since, const ViewConfig& view, const AggregateConfig& aggregate, Time now);

// By field of the stream.
std::vector<bool> FieldsRead(const ViewConfig& view, std::size_t field_count);

std::vector<std::string> KeyNames(const ViewConfig& view);

}  // namespace manx::features
