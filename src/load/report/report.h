// A run's results, and the forms in which they are shown. None shows a header, a query or a password.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "load/generator/tally.h"
#include "load/plan/workload.h"
#include "load/report/requirement.h"
#include "load/report/spelling.h"
#include "load/scraper.h"

namespace manx::load {

struct Percentile {
  const char* name;
  double share;
};
inline constexpr std::array<Percentile, 5> kPercentiles{
    {{"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"p99.9", 0.999}, {"max", 1}}};

// One rate that --find-max tried.
struct Trial {
  double rate = 0;
  bool met = false;
  bool generator_is_limit = false;
  bool lacked_connections = false;
  std::string found;
};

struct Report {
  [[nodiscard]] bool met() const;
  [[nodiscard]] std::string Target() const;
  // With the seconds in which nothing was planned.
  [[nodiscard]] std::vector<const Second*> EverySecond() const;
  // Why the generator's own limits may be in the figures; empty when they are not.
  [[nodiscard]] std::string GeneratorLimit() const;
  [[nodiscard]] std::vector<std::string> Warnings() const;
  // The target's, for each request, if it was scraped.
  [[nodiscard]] std::optional<Nanos> TargetCpu() const;
  [[nodiscard]] std::string Headline() const;
  // Each is empty when it has nothing to add.
  [[nodiscard]] Table Times() const;
  [[nodiscard]] Table Requests() const;
  [[nodiscard]] Table Errors() const;
  [[nodiscard]] Table Trials() const;

  std::shared_ptr<const Workload> workload;
  Time started;
  Nanos duration{};
  bool interrupted = false;
  std::string breakdown;  // Why, if a generator failed.
  Tally tally;
  Scraped scraped;
  std::vector<Verdict> verdicts;
  std::vector<Trial> trials;
  std::string search_outcome;
};

std::string TextOf(const Report& report);
std::string JsonOf(const Report& report);
std::string HtmlOf(const Report& report);

}  // namespace manx::load
