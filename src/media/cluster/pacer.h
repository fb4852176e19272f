#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "base/time.h"

namespace manx::media {

// A thread that does one thing again and again. Safe to call from any thread.
class Pacer {
 public:
  // The first round starts at once. `name` must outlive it.
  void Start(const char* name, Duration pause, std::function<void()> round);
  // Cuts the present pause short, or else the next.
  void Wake();
  // Waits for the present round.
  void Stop();

 private:
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool woken_ = false;
  std::jthread thread_;
};

}  // namespace manx::media
