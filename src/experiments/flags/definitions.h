// What the flag store holds, as users wrote it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "experiments/eval/value.h"

namespace manx::experiments {

// A stretch of an experiment in which units were split in one way. It lasts until the next one starts.
struct Phase {
  // By the server's Clock. A pinned clock can give two phases, and their exposures, the same time.
  Time start;
  std::vector<std::string> variations;  // Their keys. The first is the control.
  std::vector<double> weights;          // They add up to 1. Empty when there is no one fixed split, as for a bandit.
  std::string bucketing;                // Stands for all that decides a unit's variation. A change starts a phase.
  int hash_version = 0;
  std::optional<Time> stopped;  // Since when no rule has run it, if none did at its end.

  bool operator==(const Phase&) const = default;
};

// Never empty. A phase's number is its index.
using Phases = std::vector<Phase>;

struct Definition {
  std::shared_ptr<const Value> value;
  std::uint64_t revision = 0;  // Of its last change.
};

using DefinitionMap = std::map<std::string, Definition, std::less<>>;

struct Definitions {
  std::uint64_t revision = 0;  // 0 before the first change.
  Time updated;

  DefinitionMap flags;
  DefinitionMap saved_groups;
  DefinitionMap kills;   // The value that each killed flag gives.
  DefinitionMap extras;  // The payload's "contextualBandits" and "experiments".

  // Every experiment that a flag has ever run, by key, so that results outlive the rule.
  std::map<std::string, Phases, std::less<>> experiments;

  // The number of the experiment's latest phase, from 1. 0 for one that no flag has run.
  [[nodiscard]] std::uint32_t PhaseOf(std::string_view experiment) const {
    const auto phases = experiments.find(experiment);
    return phases == experiments.end() ? 0 : static_cast<std::uint32_t>(phases->second.size());
  }
};

}  // namespace manx::experiments
