#pragma once

#include <cstddef>
#include <optional>

#include "base/clock.h"
#include "events/batch.h"
#include "events/read/cell_converter.h"
#include "events/read/event_columns.h"

namespace manx::events {

// The clock's reading when some events arrived.
struct Arrival {
  static Arrival At(const Clock& clock) { return {clock.Now(), clock.pinned()}; }

  Time now;
  bool pinned = false;
};

// Turns records into a batch of events.
class BatchBuilder {
 public:
  static constexpr std::size_t kIdBytesMax = 1024;
  // How far ahead of the real clock a sender's may be.
  static constexpr Duration kAheadMax = std::chrono::minutes(1);

  // The references must outlive the builder. Without an `arrival`, times are not held to the clock, and a stream
  // without a time field gets times of no meaning.
  BatchBuilder(const StreamConfig& stream, const EventColumns& columns, Survey& survey, std::optional<Arrival> arrival);

  // For the events that follow.
  void SetArrival(std::optional<Arrival> arrival);

  // Adds one event. For a bad row it adds nothing, and the error names the field but not the line.
  Status Add(const TextRecord& record);

  [[nodiscard]] const Batch& batch() const { return batch_; }
  void Reserve(std::size_t events);
  // Drops the events but keeps their memory.
  void Clear() { Truncate(0); }
  Batch Finish() && { return std::move(batch_); }

 private:
  Status AddCells(const TextRecord& record);
  Result<Time> ReadTime(const Cell& cell);
  Status AddId(const Cell& cell);
  void Truncate(std::size_t events);
  [[nodiscard]] Failure InColumn(std::size_t column, const Error& error) const;

  const StreamConfig& stream_;
  const EventColumns& columns_;
  std::optional<Arrival> arrival_;
  CellConverter converter_;
  Batch batch_;
};

}  // namespace manx::events
