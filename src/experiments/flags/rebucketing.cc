#include "experiments/flags/rebucketing.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "experiments/eval/javascript.h"
#include "experiments/eval/rule.h"

namespace manx::experiments {
namespace {

constexpr int kLikenessMax = 8;

struct Hashing {
  std::string seed;
  int version = 0;
  std::string attribute;

  bool operator==(const Hashing&) const = default;
};

// A rollout or an experiment.
struct HashingRule {
  std::size_t index = 0;
  std::optional<std::string> experiment;
  std::string id;
  Hashing hashing;
  const Value* source = nullptr;
};

std::vector<HashingRule> HashingRulesOf(const std::string& key, const Value& flag) {
  std::vector<HashingRule> found;
  const Value::Array& rules = ItemsOf(flag["rules"]);
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const Value& rule = rules[i];
    const bool experiment = KindOf(rule) == Rule::Kind::kExperiment;
    if (!experiment && !IsRollout(rule)) continue;
    const Hasher hasher = HasherOf(rule, key);
    found.push_back({i, experiment ? std::optional(ExperimentKeyOf(rule, key)) : std::nullopt,
                     IsTruthy(rule["id"]) ? ToText(rule["id"]) : "",
                     Hashing{hasher.seed(), hasher.version(), HashAttributeOf(rule)}, &rule});
  }
  return found;
}

std::vector<HashingRule> StoredRulesOf(const std::string& key, const Definitions& present) {
  const auto stored = present.flags.find(key);
  return stored == present.flags.end() ? std::vector<HashingRule>() : HashingRulesOf(key, *stored->second.value);
}

// What rules are compared by. Equal parts have equal numbers, so a comparison costs the same however large they are.
struct Traits {
  std::size_t experiment;  // 0 for a rollout.
  std::size_t id;          // 0 without one.
  std::size_t hashing;
  std::size_t condition;
  std::size_t force;
};

std::vector<Traits> TraitsOf(const std::vector<HashingRule>& rules,
                             std::unordered_map<std::string, std::size_t>& numbers) {
  const auto number = [&](std::string text) {
    return numbers.try_emplace(std::move(text), numbers.size() + 1).first->second;
  };
  std::vector<Traits> traits;
  traits.reserve(rules.size());
  for (const HashingRule& rule : rules) {
    const Hashing& hashing = rule.hashing;
    traits.push_back({rule.experiment ? number(*rule.experiment) : 0, rule.id.empty() ? 0 : number(rule.id),
                      number(fmt::format("{} {} {}", number(hashing.seed), hashing.version, hashing.attribute)),
                      number((*rule.source)["condition"].ToJson()), number((*rule.source)["force"].ToJson())});
  }
  return traits;
}

// Rules need no ids and may be reordered, so their places count only among equals. 0 means that `rule` cannot continue
// `old`.
int Likeness(const Traits& rule, const Traits& old) {
  if (rule.experiment != old.experiment) return 0;
  const bool both_named = rule.id != 0 && old.id != 0;
  const bool same_hashing = rule.hashing == old.hashing;
  if (both_named && rule.id == old.id) return same_hashing ? kLikenessMax : kLikenessMax - 1;
  if (both_named && rule.experiment == 0 && !same_hashing) return 0;
  const int by_content = rule.condition != old.condition ? 0 : rule.force == old.force ? 4 : 2;
  return 1 + by_content + (same_hashing ? 1 : 0);
}

// For each of `edited`, the one of `stored` that it continues, or null. The most alike pair off first.
std::vector<const HashingRule*> Predecessors(const std::vector<HashingRule>& edited,
                                             const std::vector<HashingRule>& stored) {
  std::vector<const HashingRule*> found(edited.size());
  if (stored.empty()) return found;
  std::unordered_map<std::string, std::size_t> numbers;
  const std::vector<Traits> now = TraitsOf(edited, numbers);
  const std::vector<Traits> before = TraitsOf(stored, numbers);
  std::vector<std::size_t> untaken(stored.size());
  std::iota(untaken.begin(), untaken.end(), std::size_t{0});
  std::vector<int> likeliest(edited.size(), kLikenessMax);  // No untaken rule is more alike than this.
  for (int likeness = kLikenessMax; likeness > 0; --likeness) {
    for (std::size_t i = 0; i < edited.size(); ++i) {
      if (found[i] != nullptr || likeliest[i] < likeness) continue;
      likeliest[i] = 0;
      for (auto old = untaken.begin(); old != untaken.end(); ++old) {
        likeliest[i] = std::max(likeliest[i], Likeness(now[i], before[*old]));
        if (likeliest[i] < likeness) continue;
        found[i] = &stored[*old];
        untaken.erase(old);
        break;
      }
    }
  }
  // A further rule of one experiment hashes as the others do.
  for (std::size_t i = 0; i < edited.size(); ++i) {
    if (found[i] != nullptr || !edited[i].experiment) continue;
    const auto sibling = std::ranges::find(stored, edited[i].experiment, &HashingRule::experiment);
    if (sibling != stored.end()) found[i] = &*sibling;
  }
  return found;
}

// The stored experiments that have left the flag.
std::vector<const HashingRule*> Departed(const std::vector<HashingRule>& edited,
                                         const std::vector<HashingRule>& stored) {
  std::set<std::string_view> running;
  for (const HashingRule& rule : edited) {
    if (rule.experiment) running.insert(*rule.experiment);
  }
  std::vector<const HashingRule*> departed;
  for (const HashingRule& old : stored) {
    if (old.experiment && !running.contains(*old.experiment)) departed.push_back(&old);
  }
  return departed;
}

// One of `departed` that `rule` looks like under another key.
const HashingRule* Renamed(const HashingRule& rule, const std::vector<const HashingRule*>& departed) {
  if (!rule.experiment) return nullptr;
  const auto found = std::ranges::find_if(departed, [&](const HashingRule* old) {
    if (!rule.id.empty() && !old->id.empty()) return rule.id == old->id;
    return VariationsOf(*rule.source) == VariationsOf(*old->source);
  });
  return found != departed.end() ? *found : nullptr;
}

bool ValuesChangePlaces(const HashingRule& rule, const HashingRule& old) {
  const Value::Array& now = ItemsOf(VariationsOf(*rule.source));
  const Value::Array& before = ItemsOf(VariationsOf(*old.source));
  const auto texts = [](const Value::Array& values) {
    std::multiset<std::string> all;
    for (const Value& value : values) all.insert(value.ToJson());
    return all;
  };
  return now != before && texts(now) == texts(before);
}

using HashingByExperiment = std::map<std::string, Hashing>;

HashingByExperiment RunningExperiments(const Definitions& present) {
  HashingByExperiment running;
  for (const auto& [key, flag] : present.flags) {
    for (const HashingRule& rule : HashingRulesOf(key, *flag.value)) {
      if (rule.experiment) running.try_emplace(*rule.experiment, rule.hashing);
    }
  }
  return running;
}

// How an experiment hashes that the stored form of its flag does not run.
std::optional<Hashing> HashingElsewhere(const HashingRule& rule, const HashingByExperiment& running,
                                        const Definitions& present) {
  if (const auto other = running.find(*rule.experiment); other != running.end()) return other->second;
  const auto past = present.experiments.find(*rule.experiment);
  if (past == present.experiments.end()) return std::nullopt;
  return Hashing{rule.hashing.seed, past->second.back().hash_version, rule.hashing.attribute};
}

}  // namespace

void KeepHashing(const std::string& key, Value& flag, const Definitions& present, Problems& warnings) {
  const std::vector<HashingRule> stored = StoredRulesOf(key, present);
  const std::vector<HashingRule> edited = HashingRulesOf(key, flag);
  const std::vector<const HashingRule*> predecessors = Predecessors(edited, stored);
  std::optional<HashingByExperiment> running;
  for (std::size_t i = 0; i < edited.size(); ++i) {
    const HashingRule& rule = edited[i];
    Value& source = flag.Find("rules")->array()[rule.index];
    std::optional<Hashing> kept;
    if (predecessors[i] != nullptr) kept = predecessors[i]->hashing;
    if (!kept && rule.experiment) {
      if (!running) running = RunningExperiments(present);
      kept = HashingElsewhere(rule, *running, present);
    }
    // Version 1 correlates experiments with each other.
    const int version = kept && kept->version != 0 ? kept->version : rule.experiment ? 2 : 1;
    if (source.Find("hashVersion") == nullptr && version == 2) source.Set("hashVersion", Value(2.0));
    if (!kept) continue;

    const auto restore = [&](std::string_view name, const std::string& was, const std::string& would_be) {
      if (source.Find(name) != nullptr || was == would_be) return;
      source.Set(name, Value(was));
      warnings.Add(fmt::format("rules[{}].{}", rule.index, name),
                   "it was left out, and keeps its stored value so that nobody moves; write it out to change it");
    };
    restore("seed", kept->seed, rule.hashing.seed);
    restore("hashAttribute", kept->attribute, rule.hashing.attribute);
  }
}

void WarnOfNewHashing(const std::string& key, const Value& flag, const Definitions& present, const std::string& place,
                      Problems& warnings) {
  const std::vector<HashingRule> stored = StoredRulesOf(key, present);
  const std::vector<HashingRule> edited = HashingRulesOf(key, flag);
  const std::vector<const HashingRule*> predecessors = Predecessors(edited, stored);
  const std::vector<const HashingRule*> departed = Departed(edited, stored);
  for (std::size_t i = 0; i < edited.size(); ++i) {
    const HashingRule& rule = edited[i];
    const auto warn = [&](const std::string& message) {
      warnings.Add(fmt::format("{}[{}]", MemberPlace(place, "rules"), rule.index), message);
    };
    if (const HashingRule* old = predecessors[i]) {
      if (old->hashing != rule.hashing) {
        warn("its `seed`, `hashVersion` or `hashAttribute` changes, so every user is bucketed afresh");
      } else if (ValuesChangePlaces(rule, *old)) {
        warn(
            "its variations' values change places, so users get another value; give the rule a new `phase` to analyse "
            "them apart");
      }
    } else if (const HashingRule* former = Renamed(rule, departed); former && former->hashing != rule.hashing) {
      warn(
          fmt::format("under a new `key` it is a new experiment, and every user is bucketed afresh; to move nobody, "
                      "give it the `seed` {} and the `hashVersion` {}",
                      Value(former->hashing.seed).ToJson(), former->hashing.version));
    }
  }
}

}  // namespace manx::experiments
