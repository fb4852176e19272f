// For work that goes on by itself, and outlasts the failures of what it talks to.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "base/result.h"
#include "base/time.h"

namespace manx {

// A thread that can be asked to stop. Declare it after all that its work uses.
class Background {
 public:
  ~Background() { Stop(); }

  // Call one of these once. Repeat() pauses for what each turn returns.
  void Start(const char* name, std::function<void()> work);
  void Repeat(const char* name, std::function<Duration()> turn);

  void BeginStop();
  void Stop();
  [[nodiscard]] bool stopping() const { return stopping_; }

  // Ends early when the thread is to stop, or is woken.
  void Sleep(Duration duration);
  void Wake();

 private:
  std::mutex mutex_;
  std::condition_variable wake_;
  bool woken_ = false;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

// Logs a failure that goes on twice a minute. One thread uses it.
class Complaint {
 public:
  explicit Complaint(std::string subject) : subject_(std::move(subject)) {}

  void Note(const Status& outcome);

 private:
  const std::string subject_;
  std::chrono::steady_clock::time_point quiet_until_;
};

}  // namespace manx
