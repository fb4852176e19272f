#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "media/common/fault.h"
#include "media/workshop.h"

namespace manx::media {

// The manx-encoder processes. Each starts when a caller finds none idle, so there are never more than callers at one
// time. Safe to call from any thread.
class EncoderPool {
 public:
  explicit EncoderPool(const Workshop& workshop);
  ~EncoderPool();

  // Waits for the results. When `give_up` says so, or the encoder dies, it fails with kKilledCode.
  Outcome<Json> Run(const Json& request, const std::function<bool()>& give_up,
                    const std::function<void(double)>& report_progress);

 private:
  class Process;

  Outcome<std::unique_ptr<Process>> Take();

  const Workshop& workshop_;
  Counter& starts_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Process>> idle_;
};

}  // namespace manx::media
