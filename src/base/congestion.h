#pragma once

#include <chrono>
#include <cstddef>
#include <optional>

#include "base/time.h"

namespace manx {

// Tells lasting overload from a burst or a pause: only when every wait of half a second was over `wait_max` is work
// refused. From then on a fifth of that is too long, so that the queue drains and what is served is served quickly,
// until a second has passed without such a wait. One thread uses it at a time.
class Congestion {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  // Fewer clients than this are never refused, since each of them waits for its reply before it asks again.
  static constexpr std::size_t kWaitingMin = 128;

  explicit Congestion(Duration wait_max) : wait_max_(wait_max) {}

  // Something that has waited from `since` gets its turn.
  void Observe(Instant since, Instant now) {
    if (now < until_ && IsOver(since, now, wait_max_ / kStrictness)) until_ = now + kMemory;
    if (!IsOver(since, now, wait_max_)) return long_since_.reset();
    if (!long_since_) long_since_ = now;
    if (now - *long_since_ >= kPatience) until_ = now + kMemory;
  }

  // Whether to refuse work while `waiting` others wait, the first of them from `since`.
  [[nodiscard]] bool Refuses(std::size_t waiting, Instant since, Instant now) const {
    return now < until_ && waiting >= kWaitingMin && IsOver(since, now, wait_max_ / kStrictness);
  }

 private:
  static constexpr std::chrono::milliseconds kPatience{500};
  static constexpr std::chrono::seconds kMemory{1};
  static constexpr int kStrictness = 5;

  static bool IsOver(Instant since, Instant now, Duration wait) {
    return std::chrono::floor<Duration>(now - since) > wait;
  }

  const Duration wait_max_;
  std::optional<Instant> long_since_;
  Instant until_;
};

}  // namespace manx
