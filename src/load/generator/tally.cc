#include "load/generator/tally.h"

#include <algorithm>

namespace manx::load {

void Outcomes::Add(const Outcomes& other) {
  good.Add(other.good);
  failed.Add(other.failed);
  service.Add(other.service);
  server.Add(other.server);
  for (const auto& [status, count] : other.statuses) statuses[status] += count;
  for (const auto& [cause, count] : other.errors) errors[cause] += count;
}

Distribution Outcomes::Latency() const {
  Distribution all = good;
  all.Add(failed);
  return all;
}

void Tally::Add(const Tally& other) {
  for (const auto& [kind, outcomes] : other.kinds) kinds[kind].Add(outcomes);
  for (const auto& [number, second] : other.seconds) {
    seconds[number].latency.Add(second.latency);
    seconds[number].errors += second.errors;
  }
  effort.lag.Add(other.effort.lag);
  effort.cpu += other.effort.cpu;
  effort.busiest = std::max(effort.busiest, other.effort.busiest);
  effort.connections_opened += other.effort.connections_opened;
  effort.held_back += other.effort.held_back;
  effort.unfinished += other.effort.unfinished;
}

Outcomes Tally::Total() const {
  Outcomes total;
  for (const auto& [kind, outcomes] : kinds) total.Add(outcomes);
  return total;
}

}  // namespace manx::load
