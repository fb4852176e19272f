#include "base/background.h"

#include <utility>

#include "base/logging.h"
#include "base/threads.h"

namespace manx {

void Background::Start(const char* name, std::function<void()> work) {
  thread_ = std::thread([name, work = std::move(work)] {
    BecomeThread(ThreadKind::kWorker, name);
    work();
  });
}

void Background::Repeat(const char* name, std::function<Duration()> turn) {
  Start(name, [this, turn = std::move(turn)] {
    while (!stopping_) Sleep(turn());
  });
}

void Background::BeginStop() {
  stopping_ = true;
  Wake();
}

void Background::Stop() {
  BeginStop();
  if (thread_.joinable()) thread_.join();
}

void Background::Sleep(Duration duration) {
  std::unique_lock lock(mutex_);
  wake_.wait_for(lock, duration, [this] { return std::exchange(woken_, false) || stopping_; });
}

void Background::Wake() {
  const std::lock_guard lock(mutex_);
  woken_ = true;
  wake_.notify_all();
}

void Complaint::Note(const Status& outcome) {
  const auto now = std::chrono::steady_clock::now();
  if (outcome || now < quiet_until_) return;
  quiet_until_ = now + std::chrono::seconds(30);
  LogWarning("{}: {}; trying again", subject_, outcome.error().message);
}

}  // namespace manx
