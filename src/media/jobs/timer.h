#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "base/time.h"

namespace manx::media {

// One thread that calls back later. Callbacks must be quick. Safe to call from any thread.
class Timer {
 public:
  Timer();
  ~Timer() { Stop(); }

  void After(Duration delay, std::function<void()> callback);
  // Drops what has not run, and what comes later.
  void Stop();

 private:
  void Run(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::multimap<std::chrono::steady_clock::time_point, std::function<void()>> due_;
  bool stopped_ = false;
  std::jthread thread_;
};

}  // namespace manx::media
