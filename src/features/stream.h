#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "events/sink.h"
#include "features/history/erasure.h"

namespace manx::features {

struct LogPage {
  std::vector<std::string> records;   // For events::DecodeBatch(), in the order of arrival.
  storage::Sequence next = 0;         // Where the following page starts.
  storage::Sequence end = 0;          // Of the log, when the page was read.
  Time complete_since = Time::min();  // Retention has removed no event of this time or later.
};

// A stream of the store, or the pushes to one view. Safe to call from any thread.
class Stream : public events::Sink {
 public:
  // Never blocks. `done` runs once, on any thread: after the tombstone is on disk and reads no longer see its entities,
  // or with an error. The erasure's number and position are filled in.
  virtual void Erase(Erasure erasure, std::function<void(Status)> done) = 0;

  // Records from `from` on, or from the first that is kept, and before `to`, until they pass `bytes`. Events of an
  // erased entity are left out as a view with the key `key` would leave them out. It waits for the disk.
  [[nodiscard]] virtual Result<LogPage> ReadLogBetween(storage::Sequence from, storage::Sequence to,
                                                       std::span<const std::string> key, std::size_t bytes) const = 0;
  [[nodiscard]] Result<LogPage> ReadLog(storage::Sequence from, std::span<const std::string> key,
                                        std::size_t bytes) const {
    return ReadLogBetween(from, std::numeric_limits<storage::Sequence>::max(), key, bytes);
  }
};

}  // namespace manx::features
