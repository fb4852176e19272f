// Finds what an SDK would take in a flag, but not treat as its author meant.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "experiments/eval/live_features.h"
#include "experiments/eval/value.h"
#include "experiments/flags/definitions.h"

namespace manx::experiments {

// Sentences of the form "rules[0].weights: they add up to 0.9; ...".
class Problems {
 public:
  static constexpr std::size_t kListedMax = 200;

  // `place` may be empty.
  void Add(std::string_view place, std::string_view message);

  [[nodiscard]] bool empty() const { return listed_.empty(); }
  // The first kListedMax, then one that counts the rest.
  [[nodiscard]] std::vector<std::string> List() const;

 private:
  std::vector<std::string> listed_;
  std::size_t unlisted_ = 0;
};

// The name of a member of what is at `place`.
std::string MemberPlace(std::string_view place, std::string_view name);

// Below, `definitions` are those that would be served, and `place` names the thing that is checked.

// Fields that are unknown to Manx pass only if `trusted`, an earlier form of the flag, has them too. It may be null.
void CheckFlag(const Value& flag, const Value* trusted, const Definitions& definitions, const std::string& place,
               Problems& problems);
void CheckCondition(const Value& condition, const Definitions& definitions, const std::string& place,
                    Problems& problems);
void CheckSavedGroup(const Value& group, const Definitions& definitions, const std::string& place, Problems& problems);

// Notes each condition of `flag` that reads a live feature, or seems meant to.
void WarnAboutFeatures(const Value& flag, const LiveFeatures& features, Problems& warnings);

// The flags that `flag` names as prerequisites.
std::vector<std::string_view> PrerequisitesOf(const Value& flag);

// Reports each cycle of prerequisites, and each chain that is too long to evaluate, which one of `keys` leads to.
void CheckPrerequisites(const std::vector<std::string_view>& keys, const Definitions& definitions, Problems& problems);

}  // namespace manx::experiments
