#pragma once

#include <chrono>
#include <string>
#include <utility>
#include <vector>

#include "base/metrics.h"

namespace manx::search::opensearch {

// Where the searches of one request spent their time, beside Manx's own phases.
struct Times {
  Times& operator+=(const Times& other);
  // The entries of Server-Timing, as a reply's headers. None unless OpenSearch was asked.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> Headers() const;

  std::chrono::nanoseconds call{};  // From sending a request to the last byte of its reply.
  std::chrono::nanoseconds took{};  // The part of that which OpenSearch reports, in whole milliseconds.
  std::chrono::nanoseconds post_check{};
};

// Safe to call from any thread.
class Meters {
 public:
  explicit Meters(Metrics& metrics);

  void Record(const Times& times);
  void CountStrayHit() { stray_hits_.Add(); }

 private:
  Histogram& call_;
  Histogram& took_;
  Histogram& post_check_;
  Counter& stray_hits_;
};

}  // namespace manx::search::opensearch
