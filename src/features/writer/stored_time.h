// Squares the clock with the times that a data folder holds.
#pragma once

#include "base/clock.h"
#include "features/writer/checkpoint_keys.h"

namespace manx::features {

// Makes sure that the clock is past a stored event: the real clock waits for it, and a pinned one is refused.
Status PassStoredEvent(const Clock& clock, Time event);

// Whether a checkpoint can answer at the clock's time: its tiles may have been folded for a later one.
Result<bool> FitsClock(const Clock& clock, const Progress& progress);

}  // namespace manx::features
