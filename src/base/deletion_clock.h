#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>

#include "base/clock.h"

namespace manx {

// The time by which things are deleted for their age. A clock that has jumped ahead may be wrong, and a deletion
// cannot be undone, so after a jump it gives no time for a while. Safe to call from any thread.
class DeletionClock {
 public:
  static constexpr std::chrono::hours kJumpMin{1};

  DeletionClock(const Clock& clock, std::chrono::milliseconds pause) : clock_(clock), pause_(pause) {}

  // A time that an earlier run showed. The way from there to now counts as a jump.
  void Recall(Time shown);

  // Nothing during a pause. Call it several times an hour, or a pinned clock's steps add up to a jump.
  std::optional<Time> Now();
  // What Now() last gave.
  [[nodiscard]] Time last() const { return last_; }

 private:
  using SteadyTime = std::chrono::steady_clock::time_point;

  void NoteStep(Duration step);

  const Clock& clock_;
  const std::chrono::milliseconds pause_;
  std::atomic<Time> last_ = Time::min();
  std::mutex mutex_;
  Time seen_ = clock_.Now();
  SteadyTime seen_at_ = std::chrono::steady_clock::now();
  SteadyTime paused_until_;
};

}  // namespace manx
