#include "base/deletion_clock.h"

#include <utility>

#include "base/logging.h"

namespace manx {

void DeletionClock::NoteStep(Duration step) {
  if (step <= kJumpMin) return;
  const SteadyTime now = std::chrono::steady_clock::now();
  if (now >= paused_until_) {
    LogInfo("the clock is {} further on than when it was last seen, so nothing is deleted for its age for {}",
            FormatDuration(std::chrono::floor<std::chrono::minutes>(step)), FormatDuration(pause_));
  }
  paused_until_ = now + pause_;
}

void DeletionClock::Recall(Time shown) {
  const std::lock_guard lock(mutex_);
  NoteStep(clock_.Now() - shown);
}

std::optional<Time> DeletionClock::Now() {
  const std::lock_guard lock(mutex_);
  const Time now = clock_.Now();
  const SteadyTime steady_now = std::chrono::steady_clock::now();
  NoteStep(now - std::exchange(seen_, now) -
           std::chrono::floor<Duration>(steady_now - std::exchange(seen_at_, steady_now)));
  if (std::chrono::steady_clock::now() < paused_until_) return std::nullopt;
  last_ = now;
  return now;
}

}  // namespace manx
