#include "media/cluster/pacer.h"

#include "base/threads.h"

namespace manx::media {

void Pacer::Start(const char* name, Duration pause, std::function<void()> round) {
  thread_ = std::jthread([this, name, pause, round = std::move(round)](const std::stop_token& stop) {
    BecomeThread(ThreadKind::kWorker, name);
    while (!stop.stop_requested()) {
      round();
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, stop, pause, [&] { return woken_; });
      woken_ = false;
    }
  });
}

void Pacer::Wake() {
  const std::lock_guard lock(mutex_);
  woken_ = true;
  changed_.notify_one();
}

void Pacer::Stop() {
  thread_.request_stop();
  if (thread_.joinable()) thread_.join();
}

}  // namespace manx::media
