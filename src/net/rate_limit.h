#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>

namespace manx::net {

// Admits `per_second` requests in the long run, and up to `burst` at once. Safe to call from any thread.
class RateLimit {
 public:
  using Nanos = std::chrono::nanoseconds;

  RateLimit(double per_second, std::int64_t burst)
      : interval_(static_cast<std::int64_t>(1e9 / per_second)), credit_(interval_ * burst) {}

  // Gives zero and counts the request, or else how long it is too early. A refused one costs nothing.
  Nanos Admit(std::chrono::steady_clock::time_point time) {
    const Nanos now = time.time_since_epoch();
    Nanos paid_at = paid_at_.load(std::memory_order_relaxed);
    while (true) {
      const Nanos next = std::max(paid_at, now) + interval_;
      if (next - credit_ > now) return next - credit_ - now;
      if (paid_at_.compare_exchange_weak(paid_at, next, std::memory_order_relaxed)) return {};
    }
  }

  [[nodiscard]] bool HasSettingsOf(const RateLimit& other) const {
    return interval_ == other.interval_ && credit_ == other.credit_;
  }

 private:
  const Nanos interval_;
  const Nanos credit_;
  std::atomic<Nanos> paid_at_{};  // When the requests so far would all have been due.
};

}  // namespace manx::net
