// A stream's topic as a log: its events, less those that the intake has dropped and those that were erased.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "features/cluster/context.h"
#include "features/stream.h"

namespace manx::features {

// Events, and for each the offset that it came at.
struct Placed {
  events::Batch batch;
  std::vector<kafka::Offset> offsets = {};

  [[nodiscard]] Placed Select(std::span<const std::size_t> rows) const;
  // Without their ids.
  void Append(const Placed& other);
};

// A message of the topic, wherever it was read from.
struct Written {
  kafka::Offset offset = 0;
  std::string_view value;
  Time arrival;
  bool was_checked = false;
};

// Safe to call from any thread that may wait. What it is given must outlive it.
class SourceLog {
 public:
  SourceLog(const ClusterContext& context, const Source& source) : context_(context), source_(source) {}

  // What counts in a view keyed by `key`. kWouldBlock until the intake has passed the messages.
  [[nodiscard]] Result<Placed> EventsOf(const kafka::Run& run, std::span<const std::string> key) const;
  [[nodiscard]] Result<Placed> EventsOf(kafka::Partition partition, std::span<const Written> messages,
                                        std::span<const std::string> key) const;

  // The rows that no erasure of the partition names. `fields` are those of the batch.
  [[nodiscard]] Result<std::vector<std::size_t>> Surviving(kafka::Partition partition, const Placed& events,
                                                           std::span<const Field> fields,
                                                           std::span<const std::string> key) const;

  // The topic lacks no message of this time or later.
  [[nodiscard]] Result<Time> CompleteSince() const;

  // As Stream::ReadLogBetween(). A position is a partition and an offset, and the partitions come one after another.
  [[nodiscard]] Result<LogPage> ReadPage(storage::Sequence from, storage::Sequence to, std::span<const std::string> key,
                                         std::size_t bytes) const;

 private:
  const ClusterContext& context_;
  const Source& source_;
};

}  // namespace manx::features
