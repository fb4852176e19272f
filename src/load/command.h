// manx load URL.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "load/plan/plan.h"
#include "load/plan/scenario.h"
#include "load/report/requirement.h"

namespace manx::load {

// What is given here beats the scenario.
struct Options {
  // Each reads one option's value.
  static Result<std::string> ParseUrl(const std::string& text);
  static Result<double> ParseRate(const std::string& text);
  static Result<Nanos> ParseSpan(const std::string& text);
  static Result<Header> ParseHeader(const std::string& text);

  std::string url;
  std::optional<std::filesystem::path> scenario;
  std::optional<double> rate;
  std::optional<Nanos> duration;
  std::optional<Nanos> warm_up;
  std::optional<Nanos> timeout;
  std::string method;
  std::string body;
  std::optional<std::filesystem::path> body_file;
  std::vector<Header> headers;
  std::optional<std::uint64_t> seed;
  std::uint32_t connections = Plan().connections_max;
  std::size_t threads = 0;
  bool insecure = false;
  std::optional<std::filesystem::path> authorities;
  std::vector<Requirement> requirements;
  bool find_max = false;
  double rate_max = 1e6;
  std::vector<std::string> workers;
  std::string key;
  std::string metrics;  // A URL, a path, "off", or empty.
  std::optional<std::filesystem::path> json;
  std::optional<std::filesystem::path> html;
};

// Takes the plan out of `scenario`.
Result<Plan> PlanOf(const Options& options, Scenario& scenario);

// Fails too when a requirement is missed, after the reports are written.
Status RunLoad(const Options& options, std::size_t cores);

}  // namespace manx::load
