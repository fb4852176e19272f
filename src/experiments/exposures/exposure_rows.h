// Exposures and tracked events as rows of a QueuedLog. The lists are in the order of their structs' members.
#pragma once

#include <charconv>

#include "experiments/exposures/exposure_log.h"
#include "experiments/exposures/row_record.h"

namespace manx::experiments {

// Of the two logs, and of their folders in the service's own.
inline constexpr const char* kExposuresName = "exposures";
inline constexpr const char* kExposuresFolder = "exposures";
inline constexpr const char* kTrackedName = "tracked_events";
inline constexpr const char* kTrackedFolder = "events";

inline RowSchema ExposureSchema() {
  return {.labels = {"experiment", "variation", "attribute", "phase"}, .cells = {"unit"}};
}

inline RowSchema TrackedSchema() {
  return {.labels = {"name"}, .cells = {"user_id", "device_id", "properties", "context"}};
}

inline ExposureRun AsExposures(const RowRun& run) {
  const std::string_view digits = run.labels[3];
  std::uint32_t phase = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), phase);
  return {.experiment = run.labels[0],
          .variation = run.labels[1],
          .attribute = run.labels[2],
          .phase = phase,
          .times = run.times,
          .units = run.cells[0]};
}

inline TrackedRun AsTracked(const RowRun& run) {
  return {.name = run.labels[0],
          .times = run.times,
          .user_ids = run.cells[0],
          .device_ids = run.cells[1],
          .properties = run.cells[2],
          .contexts = run.cells[3]};
}

}  // namespace manx::experiments
