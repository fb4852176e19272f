#pragma once

#include <atomic>
#include <chrono>

namespace manx {

// Lets something happen at most once in an interval, such as a warning of a fault that goes on. Safe to call from any
// thread.
class Throttle {
 public:
  explicit Throttle(std::chrono::steady_clock::duration interval) : interval_(interval) {}

  bool Admit() {
    const auto now = std::chrono::steady_clock::now();
    auto due = due_.load();
    return now >= due && due_.compare_exchange_strong(due, now + interval_);
  }

 private:
  const std::chrono::steady_clock::duration interval_;
  std::atomic<std::chrono::steady_clock::time_point> due_{};
};

}  // namespace manx
