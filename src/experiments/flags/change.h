// One revision of the flags, as its difference from the one before. docs/flags.md has the stored form.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/result.h"
#include "base/time.h"
#include "experiments/eval/value.h"
#include "experiments/flags/definitions.h"

namespace manx::experiments {

// New values by name. A null pointer removes the name.
using Edits = std::map<std::string, std::shared_ptr<const Value>, std::less<>>;

struct Change {
  std::string who;     // The name of the key that made it; empty when the server has no keys.
  std::string action;  // Such as "import".
  std::string comment;
  Edits flags;
  Edits saved_groups;
  Edits kills;
  Edits extras;

  // The store fills in the rest.
  std::uint64_t revision = 0;
  Time time;
  std::map<std::string, Phase> phases;               // Those that it starts, by experiment.
  std::map<std::string, std::optional<Time>> stops;  // The experiments that it stops, or with no time resumes.
};

// A change without its values.
struct ChangeSummary {
  std::uint64_t revision = 0;
  Time time;
  std::string who;
  std::string action;
  std::string comment;
  std::vector<std::string> flags;  // Sorted. Killed and revived ones too.
  std::vector<std::string> saved_groups;
};

ChangeSummary Summarize(const Change& change);

// Drops the edits that would alter nothing, and says whether any is left.
bool DropIdleEdits(Change& change, const Definitions& present);
void Apply(const Change& change, Definitions& definitions);
// The part of Apply() that concerns `phases` and `stops`.
void ApplyToPhases(const Change& change, Definitions& definitions);

// Whether it does no more than kill or revive.
bool OnlyKills(const Change& change);

Buffer EncodeChange(const Change& change);
Result<Change> DecodeChange(std::string_view record);
Buffer EncodeDefinitions(const Definitions& definitions);
Result<Definitions> DecodeDefinitions(std::string_view stored);

// Where stored changes lead.
struct Replay {
  // A failure changes nothing.
  Status Add(std::string_view record);

  Definitions definitions;
  std::vector<ChangeSummary> summaries;
};

}  // namespace manx::experiments
