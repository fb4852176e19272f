// What a run sends, and when. A plan holds all its data, so a worker needs no file. Its structs list their members in
// Members() for remote/wire.h.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

namespace manx::load {

// How far from zero the range of a variable may reach.
constexpr std::int64_t kNumberMax = std::int64_t{1} << 61;

using Nanos = std::chrono::nanoseconds;

inline constexpr double kRateMax = 1e7;
inline constexpr std::chrono::hours kDurationMax{12};
inline constexpr std::size_t kPlanBytesMax = std::size_t{256} << 20;

// The rate changes evenly from the first to the second.
struct Stage {
  auto Members() { return std::tie(from, to, duration); }

  double from = 0;
  double to = 0;
  Nanos duration{};
};

struct Header {
  auto Members() { return std::tie(name, value); }

  std::string name;
  std::string value;
};

struct Column {
  auto Members() { return std::tie(name, cells); }

  std::string name;  // Empty for a list of choices.
  std::vector<std::string> cells;
};

// Draws a number from `low` to `high`. If it has columns, that is a row of them.
struct Variable {
  enum class Draw : std::uint8_t { kUniform, kZipf, kSequence };

  auto Members() { return std::tie(name, draw, low, high, exponent, columns); }

  std::string name;
  Draw draw = Draw::kUniform;
  std::int64_t low = 0;
  std::int64_t high = 0;
  double exponent = 1;
  std::vector<Column> columns;
};

struct RequestKind {
  auto Members() {
    return std::tie(name, weight, method, path, headers, body, body_is_template, repeat, statuses, contains);
  }

  std::string name;
  double weight = 1;
  std::string method;  // By default GET, or POST with a body.
  std::string path;    // Follows the URL's own; empty for the URL as it is.
  std::vector<Header> headers;
  std::string body;
  bool body_is_template = true;
  std::uint32_t repeat = 1;
  std::vector<int> statuses;  // That count as success; by default those below 400.
  std::string contains;
};

struct Plan {
  auto Members() {
    return std::tie(url, headers, requests, variables, warm_up, stages, timeout, connections_max, seed, first_number,
                    insecure, authorities);
  }

  std::string url;
  std::vector<Header> headers;
  std::vector<RequestKind> requests;
  std::vector<Variable> variables;
  Nanos warm_up{};
  std::vector<Stage> stages;
  Nanos timeout = std::chrono::seconds(10);
  std::uint32_t connections_max = 4096;
  std::uint64_t seed = 1;
  std::uint64_t first_number = 0;  // Of the requests, so that a second run of a search draws other values.
  bool insecure = false;
  std::string authorities;  // Certificates in PEM, to trust in place of the system's.
};

}  // namespace manx::load
