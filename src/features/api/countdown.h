#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <utility>

#include "base/result.h"

namespace manx::features {

// Joins the outcomes of a request's writes to several streams. Safe to call from any thread.
class Countdown {
 public:
  // `outcome` is the last failure, if there was any.
  using Done = std::function<void(const Status& outcome, bool any_succeeded)>;

  Countdown(std::size_t count, Done done) : done_(std::move(done)), waiting_(count) {}

  // The last of `count` calls runs `done`.
  void Note(const Status& status) {
    {
      const std::lock_guard lock(mutex_);
      if (!status) outcome_ = status;
      any_succeeded_ = any_succeeded_ || status.has_value();
      if (--waiting_ > 0) return;
    }
    done_(outcome_, any_succeeded_);
  }

 private:
  const Done done_;
  std::mutex mutex_;
  std::size_t waiting_;
  Status outcome_;
  bool any_succeeded_ = false;
};

}  // namespace manx::features
