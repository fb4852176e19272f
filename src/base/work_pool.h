#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "base/metrics.h"
#include "base/result.h"
#include "base/time.h"

namespace manx {

// Threads for work that would hold up an event loop, behind a bounded queue. Safe to call from any thread.
class WorkPool {
 public:
  // `name` labels the threads and the queue's metrics. `wait_max` is for Congestion.
  WorkPool(std::string name, std::size_t threads, std::size_t queued_max, Metrics& metrics,
           Duration wait_max = Duration::max());
  ~WorkPool();

  // Never blocks. Fails with kOverloaded when the queue is full or congested, and kUnavailable after Stop().
  Status Submit(std::function<void()> work);

  // Finishes the work that was accepted, then joins the threads.
  void Stop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace manx
