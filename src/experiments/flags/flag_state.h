// The flags at one revision. A state never changes, so any number of threads may read it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/result.h"
#include "experiments/eval/snapshot.h"
#include "experiments/flags/definitions.h"

namespace manx::experiments {

struct FlagState {
  // Its `revision`, and `experiments` with their variations and phases, are of use beyond the store.
  Definitions definitions;
  std::shared_ptr<const Snapshot> snapshot;
  // False on a node that has yet to learn its cluster's flags. The state is then empty, and must not be served.
  bool is_known = true;

  std::string date_updated;  // ISO time; no two revisions have the same.

  // What SDKs get: {"status":200,"features":{...},"savedGroups":{...},"dateUpdated":"..."}, on one line, with
  // "contextualBandits" and "experiments" when they were imported. A killed flag has only its off value.
  std::string payload;
  // The payload's parts, for encryption. The last two are empty when the payload lacks them.
  std::string features_json;
  std::string saved_groups_json;
  std::string contextual_bandits_json;
  std::string experiments_json;
};

std::shared_ptr<FlagState> BuildFlagState(Definitions definitions);

// The answer in place of a state that is not known.
Failure FlagsUnknown();

}  // namespace manx::experiments
