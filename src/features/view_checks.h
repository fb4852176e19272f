// Whether a view can be built from the events that are stored, wherever they are.
#pragma once

#include <span>

#include "features/view_config.h"

namespace manx::features {

// Fails with kConflict when the view reads a field in a type that stored events cannot be read as.
Status CheckTypes(const ViewConfig& view, std::span<const Field> fields, std::span<const Field> stored_fields);

// Fails with kConflict when the stored events lack a part of the view's key.
Status CheckKey(const ViewConfig& view, std::span<const Field> stored_fields);

// The first of the aggregate's windows that holds events from before `since`, or null.
const NamedWindow* WindowBefore(Time since, const ViewConfig& view, const AggregateConfig& aggregate, Time now);

}  // namespace manx::features
