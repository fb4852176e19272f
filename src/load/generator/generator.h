#pragma once

#include <memory>
#include <tuple>

#include "base/result.h"
#include "load/generator/lane.h"
#include "load/generator/tally.h"
#include "load/plan/workload.h"

namespace manx::load {

struct Harvest {
  auto Members() { return std::tie(tally, done); }

  Tally tally;  // Since the last one.
  bool done = false;
};

// Sends a share of a run, from this process or from a worker. Destroying it stops it.
class Generator {
 public:
  virtual ~Generator() = default;

  // Call it once. `zero` is the schedule's time 0.
  virtual Status Start(Instant zero) = 0;
  // With `stop`, nothing more falls due, and it is done within two seconds.
  virtual Result<Harvest> Collect(bool stop) = 0;
};

// Without a number of `threads`, it takes one for each 20,000 requests a second, and at most `cores`.
Result<std::unique_ptr<Generator>> MakeLocalGenerator(std::shared_ptr<const Workload> workload, Share share,
                                                      std::size_t threads, std::size_t cores);

}  // namespace manx::load
