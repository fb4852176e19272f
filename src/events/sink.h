#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "events/batch.h"
#include "events/stream_config.h"

namespace manx::events {

struct Stored {
  std::size_t accepted = 0;
  std::size_t duplicates = 0;
};

// Where one stream's events go. Safe to call from any thread.
class Sink {
 public:
  virtual ~Sink() = default;

  [[nodiscard]] virtual const StreamConfig& config() const = 0;

  // Never blocks. `done` runs once, on any thread: after the batch is on disk and visible to reads, or with an error
  // (kOverloaded, kNoSpace, ...), in which case none of it is stored. A stream whose log is a Kafka topic promises
  // less: reads follow later, duplicates are not counted, and after an error a part may be stored.
  //
  // A `batch_key` that is not empty makes the call safe to repeat: a batch whose key was stored within the stream's
  // id_window is dropped whole, and its events count as duplicates.
  virtual void Store(Batch batch, std::string batch_key, std::function<void(Result<Stored>)> done) = 0;
};

// Finds a stream by name, or fails with kNotFound and the nearest name.
using SinkFinder = std::function<Result<std::shared_ptr<Sink>>(std::string_view stream)>;

}  // namespace manx::events
