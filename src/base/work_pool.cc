#include "base/work_pool.h"

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "base/check.h"
#include "base/logging.h"
#include "base/queue_meter.h"
#include "base/threads.h"

namespace manx {

struct WorkPool::State {
  struct Entry {
    std::function<void()> work;
    QueueMeter::Instant entered;
  };

  // Empty once the pool has stopped and nothing waits.
  std::function<void()> Take() {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return stopping || !queue.empty(); });
    if (queue.empty()) return {};
    Entry entry = std::move(queue.front());
    queue.pop_front();
    meter.Leave(entry.entered);
    return std::move(entry.work);
  }

  void Run() {
    BecomeThread(ThreadKind::kWorker, name.substr(0, 15).c_str());
    while (const auto work = Take()) {
      busy.Add(1);
      try {
        work();
      } catch (const std::exception& exception) {
        LogWarning("work in the {} pool failed: {}", name, exception.what());
      }
      busy.Add(-1);
    }
  }

  const std::string name;
  QueueMeter meter;
  Gauge& busy;

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Entry> queue;
  bool stopping = false;

  std::once_flag joined;
  std::vector<std::thread> threads;
};

WorkPool::WorkPool(std::string name, std::size_t threads, std::size_t queued_max, Metrics& metrics, Duration wait_max) {
  MANX_CHECK(threads > 0);
  const Labels labels{{"pool", name}};
  metrics.GetGauge("manx_pool_threads", "Threads of the pool.", labels).Set(static_cast<std::int64_t>(threads));
  QueueMeter meter(name, queued_max, wait_max, metrics);
  Gauge& busy = metrics.GetGauge("manx_pool_busy", "Threads that are at work.", labels);
  // NOLINTNEXTLINE(modernize-make-unique): State is an aggregate that cannot be moved.
  state_.reset(new State{std::move(name), std::move(meter), busy});
  for (std::size_t i = 0; i < threads; ++i) state_->threads.emplace_back([state = state_.get()] { state->Run(); });
}

WorkPool::~WorkPool() { Stop(); }

Status WorkPool::Submit(std::function<void()> work) {
  MANX_CHECK(work != nullptr);
  {
    const std::lock_guard lock(state_->mutex);
    if (state_->stopping) return Fail(ErrorCode::kUnavailable, "the server is stopping");
    auto& queue = state_->queue;
    MANX_ASSIGN(const auto entered, state_->meter.Enter(queue.empty() ? QueueMeter::Instant() : queue.front().entered));
    queue.push_back({std::move(work), entered});
  }
  state_->changed.notify_one();
  return {};
}

void WorkPool::Stop() {
  {
    const std::lock_guard lock(state_->mutex);
    state_->stopping = true;
  }
  state_->changed.notify_all();
  std::call_once(state_->joined, [&] {
    for (std::thread& thread : state_->threads) thread.join();
  });
}

}  // namespace manx
