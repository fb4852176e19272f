// What has been measured. Tallies of threads, of workers and of stretches of time all add up.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>

#include "load/generator/distribution.h"

namespace manx::load {

// Of one kind of request, or of all.
struct Outcomes {
  auto Members() { return std::tie(good, failed, service, server, statuses, errors); }

  void Add(const Outcomes& other);
  [[nodiscard]] std::uint64_t count() const { return good.count() + failed.count(); }
  [[nodiscard]] Distribution Latency() const;

  Distribution good;  // This and the next run from the planned time.
  Distribution failed;
  Distribution service;  // From the first byte sent to the last received, or to the failure of the connection.
  Distribution server;   // As the replies tell it.
  std::map<int, std::uint64_t> statuses;
  std::map<std::string, std::uint64_t> errors;  // By cause.
};

// The requests that were planned for one second, whenever they ended.
struct Second {
  auto Members() { return std::tie(latency, errors); }

  Distribution latency;
  std::uint64_t errors = 0;
};

// How the generator itself fared.
struct Effort {
  auto Members() { return std::tie(lag, cpu, busiest, connections_opened, held_back, unfinished); }

  Distribution lag;
  Nanos cpu{};
  double busiest = 0;  // The largest share of a second that any thread was on a core.
  std::uint64_t connections_opened = 0;
  std::uint64_t held_back = 0;  // Requests that fell due while every connection allowed was in use.
  std::int64_t unfinished = 0;  // Requests that fell due, less those that ended; of the warm-up too.
};

struct Tally {
  auto Members() { return std::tie(kinds, seconds, effort); }

  void Add(const Tally& other);
  [[nodiscard]] Outcomes Total() const;

  std::map<std::size_t, Outcomes> kinds;  // By their place in the plan.
  std::map<std::int64_t, Second> seconds;
  Effort effort;
};

}  // namespace manx::load
