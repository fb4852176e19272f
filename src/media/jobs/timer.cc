#include "media/jobs/timer.h"

#include "base/threads.h"

namespace manx::media {

Timer::Timer() : thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void Timer::After(Duration delay, std::function<void()> callback) {
  const std::lock_guard lock(mutex_);
  if (stopped_) return;
  const auto added = due_.emplace(std::chrono::steady_clock::now() + delay, std::move(callback));
  if (added == due_.begin()) changed_.notify_one();
}

void Timer::Run(const std::stop_token& stop) {
  BecomeThread(ThreadKind::kWorker, "media-timer");
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !due_.empty(); }) && !stop.stop_requested()) {
    const auto first = due_.begin()->first;
    if (changed_.wait_until(lock, stop, first, [&] { return due_.begin()->first < first; }) || stop.stop_requested())
      continue;
    auto next = due_.extract(due_.begin());
    lock.unlock();
    next.mapped()();
    next = {};
    lock.lock();
  }
}

void Timer::Stop() {
  thread_.request_stop();
  if (thread_.joinable()) thread_.join();
  decltype(due_) dropped;
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  dropped.swap(due_);
}

}  // namespace manx::media
