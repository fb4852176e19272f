#pragma once

#include <map>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "load/generator/lane.h"
#include "load/plan/plan.h"

namespace manx::load {

inline constexpr std::string_view kCpuSeries = "process_cpu_seconds_total";

struct Sample {
  double second;  // On the schedule's clock.
  double value;
};

struct Scraped {
  std::map<std::string, std::vector<Sample>> series;  // By name and labels, as the target writes them.
  std::size_t failures = 0;
  std::string last_failure;
};

// The series of a Prometheus text that a report shows: CPU time, and gauges of memory, descriptors, threads,
// connections and queues.
std::vector<std::pair<std::string, double>> WatchedSeries(std::string_view text);

// Reads the target's metrics on a thread of its own: each second, or 1,000 times in a longer run.
class Scraper {
 public:
  // It starts at `zero`.
  Scraper(std::string url, const std::vector<Header>& headers, const Plan& plan, Instant zero, Nanos duration);

  // Reads them a last time.
  Scraped Finish();

 private:
  Scraped scraped_;
  std::jthread thread_;
};

}  // namespace manx::load
