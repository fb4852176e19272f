// One rule of a flag, compiled.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "experiments/eval/condition.h"
#include "experiments/eval/hashing.h"
#include "experiments/eval/snapshot.h"

namespace manx::experiments {

struct Prerequisite {
  std::string key;
  const Flag* flag = nullptr;  // Null when it is unknown.
  Condition condition;
  bool gate = false;
};

struct Filter {
  std::string attribute;
  Hasher hasher;
  std::vector<Range> ranges;
};

// One context of a bandit, and the split of its users.
struct BanditLeaf {
  Condition condition;
  std::vector<Range> ranges;
  Value weights;  // As the tracked experiment has them.
  Value report;   // {"leafId", "variationWeights", "banditVersion"}
};

struct Rule {
  // A rule that is neither still has its prerequisites checked, so it can be a gate.
  enum class Kind { kNeither, kForce, kExperiment };

  Kind kind = Kind::kNeither;
  std::string id;
  std::vector<Prerequisite> prerequisites;
  std::vector<Filter> filters;
  Condition condition;

  std::string hash_attribute;
  std::string fallback_attribute;  // Empty when there is none.
  bool may_stick = true;
  Hasher hasher;

  // kForce.
  Outcome forced;
  bool rollout = false;
  Range rollout_range;

  // kExperiment.
  Experiment experiment;
  std::vector<Range> ranges;
  std::optional<Filter> name_space;  // It hashes the experiment's unit, whatever its `attribute`.
  std::vector<BanditLeaf> leaves;    // The last takes everybody.
  std::string sticky_prefix;         // "KEY__"
  std::string sticky_key;            // The prefix and the bucket version.
  double bucket_version_min = 0;
  std::vector<std::optional<std::string>> sticky_variations;  // The keys in `meta`: only these can be recalled.
};

struct RuleContext {
  const Snapshot& snapshot;  // Its flags have their keys and places already.
  const SavedGroups& groups;
  PatternCompiler& patterns;
  const Value& contextual_bandits;
};

Rule CompileRule(const Value& source, const std::string& flag_key, const RuleContext& context);

// What a rule as written is, and how it hashes.
Rule::Kind KindOf(const Value& rule);
const Value& VariationsOf(const Value& rule);
std::string ExperimentKeyOf(const Value& rule, const std::string& flag_key);
bool IsRollout(const Value& rule);
Hasher HasherOf(const Value& rule, const std::string& flag_key);
std::string HashAttributeOf(const Value& rule);

// The items of an array; none for anything else.
const Value::Array& ItemsOf(const Value& value);

}  // namespace manx::experiments
