// Every exposure, and the app's own events from /track, on their way to the disk and back.
//
// Adding takes tens of nanoseconds and never waits for a disk or a broker: a row joins a bounded queue, which a
// thread commits to a log five times a second. While the disk fails the rows stay queued, and what no longer fits is
// dropped and counted. Events have a queue and a log of their own, so a flood of them costs no exposure.
// docs/storage.md has the formats. Safe to call from any thread, except that Open() and Close() are called once.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "base/clock.h"
#include "base/metrics.h"
#include "experiments/exposures/exposure_config.h"
#include "experiments/exposures/losses.h"
#include "storage/file_system.h"

namespace manx::experiments {

class KafkaSender;
class QueuedLog;
class SharedLog;

struct ExposureView {
  std::string_view experiment;
  std::string_view variation;  // Its key.
  std::string_view attribute;  // The one that was hashed.
  std::string_view unit;
  std::uint32_t phase = 0;  // The experiment's phase that decided, from 1. 0: not known, so the time must tell.
};

// One of the app's own events.
struct TrackedEvent {
  std::string_view name;
  std::string_view user_id;     // Empty when there is none.
  std::string_view device_id;   // The same. The SDK sends the attribute `id` here.
  std::string_view properties;  // A JSON object as text, or empty.
  std::string_view context;     // The user's other attributes, in the same form.
};

// Exposures that differ only in time and unit. The views last until the visitor returns.
struct ExposureRun {
  std::string_view experiment;
  std::string_view variation;
  std::string_view attribute;
  std::uint32_t phase = 0;
  std::span<const Time> times;
  std::span<const std::string_view> units;
};

// Events of one name. The spans are parallel, and last until the visitor returns.
struct TrackedRun {
  std::string_view name;
  std::span<const Time> times;
  std::span<const std::string_view> user_ids;
  std::span<const std::string_view> device_ids;
  std::span<const std::string_view> properties;
  std::span<const std::string_view> contexts;
};

class ExposureLog {
 public:
  // Touches no file. Rows that are added before Open() wait in the queue.
  ExposureLog(ExposureConfig config, const Clock& clock, Metrics& metrics);
  ~ExposureLog();

  // `folder` is the experiments service's own: DATA/experiments.
  Status Open(storage::FileSystem& files, const storage::Path& folder);
  // Writes what is queued. If the disk refuses it, it counts as dropped and the call fails.
  Status Close();

  // A microsecond before the clock's time, as for an event that arrives now.
  [[nodiscard]] Time Arrival() const { return clock_.Now() - Duration(1); }

  // Each copies its argument, and gives false when it was dropped instead: the queue is full, or it has over 64 KiB.
  bool Add(const ExposureView& exposure, Time time);
  bool Add(const ExposureView& exposure) { return Add(exposure, Arrival()); }
  bool AddEvent(const TrackedEvent& event, Time time);

  // The rest waits for the disk, so it is not for an event loop.

  // Returns once all that was added before the call can be read. Fails with the disk's error, or after five seconds;
  // what had been logged can be read all the same.
  Status Flush();

  // Visits the logged exposures of `experiment`; in a cluster, every node's. Runs are in no exact order of time. A
  // visitor's failure ends the scan.
  Status Scan(std::string_view experiment, const std::function<Status(const ExposureRun&)>& visit) const;
  // The same for the events called `name`.
  Status ScanEvents(std::string_view name, const std::function<Status(const TrackedRun&)>& visit) const;

  // What was dropped since the data folder was made.
  [[nodiscard]] Loss Dropped(std::string_view experiment) const;
  [[nodiscard]] Loss DroppedEvents(std::string_view name) const;

 private:
  const ExposureConfig config_;
  const Clock& clock_;
  Metrics& metrics_;
  std::unique_ptr<QueuedLog> exposures_;
  std::unique_ptr<QueuedLog> events_;
  std::unique_ptr<KafkaSender> kafka_;
  std::unique_ptr<SharedLog> shared_exposures_;
  std::unique_ptr<SharedLog> shared_events_;
};

}  // namespace manx::experiments
