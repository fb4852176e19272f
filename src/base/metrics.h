// Counters, gauges and histograms, and their Prometheus text form. Everything here is safe to call from any thread,
// and recording takes no lock.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace manx {

class Counter {
 public:
  void Add(std::uint64_t count = 1) { value_.fetch_add(count, std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_{0};
};

class Gauge {
 public:
  void Set(std::int64_t value) { value_.store(value, std::memory_order_relaxed); }
  void Add(std::int64_t change) { value_.fetch_add(change, std::memory_order_relaxed); }
  [[nodiscard]] std::int64_t value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::int64_t> value_{0};
};

// A gauge of the milliseconds since a moment. It is worked out when read, so it grows while its owner is stuck.
class Age {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  void CountFrom(Instant moment) { since_.store(moment, std::memory_order_relaxed); }
  // It is left out of the text until it counts again.
  void Hide() { CountFrom({}); }

 private:
  friend class Metrics;
  std::atomic<Instant> since_{};
};

// Durations, exported in seconds.
class Histogram {
 public:
  void Record(std::chrono::nanoseconds duration);

 private:
  friend class Metrics;
  static constexpr std::size_t kBuckets = 77;

  std::array<std::atomic<std::uint64_t>, kBuckets> counts_{};
  std::atomic<std::uint64_t> sum_nanos_{0};
};

using Labels = std::vector<std::pair<std::string, std::string>>;

// Owns every series. Asking twice for one name and labels gives the same object, which lives as long as this does.
// Asking takes a lock, so keep the reference.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  Counter& GetCounter(std::string_view name, std::string_view help, const Labels& labels = {});
  Gauge& GetGauge(std::string_view name, std::string_view help, const Labels& labels = {});
  Age& GetAge(std::string_view name, std::string_view help, const Labels& labels = {});
  Histogram& GetHistogram(std::string_view name, std::string_view help, const Labels& labels = {});

  // A histogram shows 20 buckets, or when `fine` ten for each power of ten, less the runs of empty ones.
  enum class Buckets { kUsual, kFine };

  // Prometheus's text format, with the usual process_* series.
  [[nodiscard]] std::string Render(Buckets buckets = Buckets::kUsual) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace manx
