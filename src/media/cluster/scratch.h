#pragma once

#include <cstdint>
#include <mutex>

#include "base/metrics.h"

namespace manx::media {

// A budget of bytes on the node's own disk. Safe to call from any thread.
class Scratch {
 public:
  // What one user has of it. One thread uses it at a time.
  class Share {
   public:
    explicit Share(Scratch& scratch) : scratch_(scratch) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { Resize(0); }

    // False, with nothing changed, when the budget has no room.
    bool Resize(std::uint64_t bytes);
    [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

   private:
    Scratch& scratch_;
    std::uint64_t bytes_ = 0;
  };

  // `use` labels the metric.
  Scratch(std::uint64_t bytes_max, Metrics& metrics, const char* use);

  [[nodiscard]] std::uint64_t bytes_max() const { return bytes_max_; }
  [[nodiscard]] std::uint64_t Taken() const { return static_cast<std::uint64_t>(taken_.value()); }

 private:
  const std::uint64_t bytes_max_;
  std::mutex mutex_;
  Gauge& taken_;
};

}  // namespace manx::media
