#pragma once

#include <cstddef>
#include <string>

#include "base/congestion.h"
#include "base/metrics.h"
#include "base/result.h"

namespace manx {

// Guards a queue of work, and reports it as the series manx_pool_*. Call it under the queue's own lock.
class QueueMeter {
 public:
  using Instant = Congestion::Instant;

  QueueMeter(std::string name, std::size_t queued_max, Duration wait_max, Metrics& metrics);

  static Histogram& WaitsOf(const std::string& name, Metrics& metrics);

  // Counts one more in, and gives the time to keep with it, or fails with kOverloaded. `first` is the time of the one
  // at the head of the queue, if there is any.
  Result<Instant> Enter(Instant first);
  void Leave(Instant entered);
  // For one that a limit of the queue's own has kept out.
  void CountRefusal() { refused_.Add(); }

 private:
  const std::string name_;
  const std::size_t queued_max_;
  std::size_t queued_ = 0;
  Congestion congestion_;
  Gauge& depth_;
  Histogram& waits_;
  Counter& refused_;
};

}  // namespace manx
