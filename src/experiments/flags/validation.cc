#include "experiments/flags/validation.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include "base/text.h"
#include "experiments/eval/evaluator.h"
#include "experiments/eval/javascript.h"
#include "experiments/eval/rule.h"

namespace manx::experiments {
namespace {

bool IsShare(const Value& value) { return value.is_number() && value.number() >= 0 && value.number() <= 1; }

bool IsRange(std::span<const Value> ends) {
  // An SDK's own sums of weights can end just past 1.
  return ends.size() == 2 && IsShare(ends[0]) && ends[1].is_number() && ends[0].number() <= ends[1].number() &&
         ends[1].number() <= 1.01;
}

struct Form {
  bool (*fits)(const Value&);
  std::string_view description;
};

constexpr Form kAnything{[](const Value&) { return true; }, ""};
constexpr Form kText{[](const Value& value) { return value.is_string(); }, "a string"};
constexpr Form kTruth{[](const Value& value) { return value.is_bool(); }, "true or false"};
constexpr Form kList{[](const Value& value) { return value.is_array(); }, "a list"};
constexpr Form kObject{[](const Value& value) { return value.is_object(); }, "an object"};
constexpr Form kShare{IsShare, "a number from 0 to 1"};
constexpr Form kHashVersion{[](const Value& value) { return value == Value(1.0) || value == Value(2.0); }, "1 or 2"};
constexpr Form kCount{[](const Value& value) {
                        return value.is_number() && value.number() >= 0 && value.number() == std::trunc(value.number());
                      },
                      "a whole number, 0 or more"};
constexpr Form kRange{[](const Value& value) { return IsRange(ItemsOf(value)); }, "[from, to], in order, from 0 to 1"};
constexpr Form kRanges{
    [](const Value& value) { return value.is_array() && std::ranges::all_of(value.array(), kRange.fits); },
    "a list of [from, to], each in order, from 0 to 1"};
constexpr Form kShares{
    [](const Value& value) { return value.is_array() && std::ranges::all_of(value.array(), IsShare); },
    "a list of numbers from 0 to 1"};
constexpr Form kNamespace{[](const Value& value) {
                            const std::span<const Value> items = ItemsOf(value);
                            return !items.empty() && items[0].is_string() && IsRange(items.subspan(1));
                          },
                          "[name, from, to], with the last two in order, from 0 to 1"};

enum class Need { kOptional, kRequired, kExperimentOnly };

struct Field {
  std::string_view name;
  Form form;
  Need need = Need::kOptional;
};

constexpr auto kFlagFields = std::to_array<Field>(
    {{"defaultValue", kAnything}, {"rules", kList}, {"description", kText}, {"project", kText}, {"metadata", kObject}});
constexpr auto kRuleFields = std::to_array<Field>({{"id", kText},
                                                   {"condition", kObject},
                                                   {"parentConditions", kList},
                                                   {"filters", kList},
                                                   {"force", kAnything},
                                                   {"coverage", kShare},
                                                   {"range", kRange},
                                                   {"seed", kText},
                                                   {"hashVersion", kHashVersion},
                                                   {"hashAttribute", kText},
                                                   {"fallbackAttribute", kText},
                                                   {"disableStickyBucketing", kTruth},
                                                   {"key", kText},
                                                   {"name", kText},
                                                   {"phase", kText},
                                                   {"description", kText},
                                                   {"metadata", kObject},
                                                   {"tracks", kList},
                                                   {"variations", kList, Need::kExperimentOnly},
                                                   {"contextualVariations", kList, Need::kExperimentOnly},
                                                   {"contextualBanditRef", kText, Need::kExperimentOnly},
                                                   {"weights", kShares, Need::kExperimentOnly},
                                                   {"ranges", kRanges, Need::kExperimentOnly},
                                                   {"meta", kList, Need::kExperimentOnly},
                                                   {"namespace", kNamespace, Need::kExperimentOnly},
                                                   {"bucketVersion", kCount, Need::kExperimentOnly},
                                                   {"minBucketVersion", kCount, Need::kExperimentOnly}});
constexpr auto kParentFields =
    std::to_array<Field>({{"id", kText, Need::kRequired}, {"condition", kObject, Need::kRequired}, {"gate", kTruth}});
constexpr auto kFilterFields = std::to_array<Field>({{"seed", kText, Need::kRequired},
                                                     {"ranges", kRanges, Need::kRequired},
                                                     {"attribute", kText},
                                                     {"hashVersion", kHashVersion}});
constexpr auto kMetaFields = std::to_array<Field>({{"key", kText}, {"name", kText}, {"passthrough", kTruth}});

void CollectNames(const Value& value, std::set<std::string_view>& names) {
  for (const Value& item : ItemsOf(value)) CollectNames(item, names);
  if (!value.is_object()) return;
  for (const auto& [name, member] : value.object()) {
    names.insert(name);
    if (name == "rules" || name == "parentConditions" || name == "filters" || name == "meta") {
      CollectNames(member, names);
    }
  }
}

class FlagChecker {
 public:
  FlagChecker(const Value* trusted, const Definitions& definitions, Problems& problems)
      : definitions_(definitions), problems_(problems) {
    if (trusted != nullptr) CollectNames(*trusted, trusted_names_);
    needs_default_ = trusted == nullptr || trusted->Find("defaultValue") != nullptr;
  }

  void Run(const Value& flag, const std::string& place) {
    if (!CheckFields(flag, kFlagFields, place)) return;
    if (needs_default_ && flag.Find("defaultValue") == nullptr) {
      problems_.Add(MemberPlace(place, "defaultValue"), "it is missing; null is allowed");
    }
    EachItem(flag, "rules", place, [this](const Value& rule, const std::string& at) { CheckRule(rule, at); });
  }

 private:
  template <typename Check>
  static void EachItem(const Value& object, std::string_view name, const std::string& place, Check check) {
    const Value::Array& items = ItemsOf(object[name]);
    for (std::size_t i = 0; i < items.size(); ++i) check(items[i], fmt::format("{}[{}]", MemberPlace(place, name), i));
  }

  // False when it is no object.
  bool CheckFields(const Value& object, std::span<const Field> fields, const std::string& place) {
    if (!object.is_object()) {
      problems_.Add(place, "it must be an object");
      return false;
    }
    for (const auto& [name, value] : object.object()) {
      const auto field = std::ranges::find(fields, name, &Field::name);
      if (field != fields.end()) {
        if (field->form.fits(value)) continue;
        problems_.Add(MemberPlace(place, name), fmt::format("it must be {}", field->form.description));
      } else if (!trusted_names_.contains(name)) {
        std::vector<std::string> names;
        // A suggestion is dear, and nobody sees those of the problems that are only counted.
        if (++unknown_count_ <= Problems::kListedMax) {
          for (const Field& known : fields) names.emplace_back(known.name);
        }
        problems_.Add(place, fmt::format("unknown field {}{}", Quote(name), Suggest(name, names)));
      }
    }
    for (const Field& field : fields) {
      if (field.need == Need::kRequired && object.Find(field.name) == nullptr) {
        problems_.Add(MemberPlace(place, field.name), "it is missing");
      }
    }
    return true;
  }

  void CheckConditionOf(const Value& object, const std::string& place) {
    if (object["condition"].is_object()) {
      CheckCondition(object["condition"], definitions_, place + ".condition", problems_);
    }
  }

  void CheckRule(const Value& rule, const std::string& place) {
    if (!CheckFields(rule, kRuleFields, place)) return;
    CheckConditionOf(rule, place);
    EachItem(rule, "filters", place,
             [this](const Value& filter, const std::string& at) { CheckFields(filter, kFilterFields, at); });
    EachItem(rule, "parentConditions", place, [this](const Value& parent, const std::string& at) {
      if (!CheckFields(parent, kParentFields, at)) return;
      CheckConditionOf(parent, at);
      if (parent["id"].is_string() && !definitions_.flags.contains(parent["id"].string())) {
        problems_.Add(at, fmt::format("there is no flag {}", Quote(parent["id"].string())));
      }
    });

    const auto is_gate = [](const Value& parent) { return IsTruthy(parent["gate"]); };
    if (KindOf(rule) == Rule::Kind::kExperiment) {
      CheckExperiment(rule, place);
    } else if (KindOf(rule) == Rule::Kind::kForce) {
      for (const Field& field : kRuleFields) {
        if (field.need == Need::kExperimentOnly && rule.Find(field.name) != nullptr) {
          problems_.Add(MemberPlace(place, field.name), "it has no effect beside `force`");
        }
      }
    } else if (VariationsOf(rule).is_array()) {
      problems_.Add(place, "an experiment needs at least two variations");
    } else if (std::ranges::none_of(ItemsOf(rule["parentConditions"]), is_gate)) {
      problems_.Add(place, "it does nothing; give it `force`, `variations` or a prerequisite with `gate`");
    }
  }

  void CheckExperiment(const Value& rule, const std::string& place) {
    const std::size_t count = VariationsOf(rule).array().size();
    for (const std::string_view name : {"weights", "ranges", "meta"}) {
      if (rule[name].is_array() && rule[name].array().size() != count) {
        problems_.Add(MemberPlace(place, name),
                      fmt::format("there are {} for {} variations", rule[name].array().size(), count));
      }
    }
    double total = 0;
    for (const Value& weight : ItemsOf(rule["weights"])) total += ToNumber(weight);
    if (kShares.fits(rule["weights"]) && (total < 0.99 || total > 1.01)) {
      problems_.Add(place + ".weights", fmt::format("they add up to {:g}, so SDKs split evenly; make it 1", total));
    }
    if (rule.Find("range") != nullptr) problems_.Add(place + ".range", "an experiment takes `coverage` or `ranges`");
    if (IsTruthy(rule["namespace"]) && IsTruthy(rule["filters"])) {
      problems_.Add(place + ".namespace", "it has no effect beside `filters`");
    }
    if (ToNumber(rule["minBucketVersion"]) > ToNumber(rule["bucketVersion"])) {
      problems_.Add(place + ".minBucketVersion", "it is above `bucketVersion`, which shuts out all who come back");
    }

    std::set<std::string> keys;
    std::size_t index = 0;
    EachItem(rule, "meta", place, [&](const Value& meta, const std::string& at) {
      const std::string key = IsTruthy(meta["key"]) ? ToText(meta["key"]) : std::to_string(index);
      ++index;
      if (CheckFields(meta, kMetaFields, at) && !keys.insert(key).second) {
        problems_.Add(at, fmt::format("another variation has the key {}", Quote(key)));
      }
    });

    if (const Value& bandit = rule["contextualBanditRef"]; bandit.is_string()) {
      const auto bandits = definitions_.extras.find("contextualBandits");
      if (bandits == definitions_.extras.end() || bandits->second.value->Find(bandit.string()) == nullptr) {
        problems_.Add(place, fmt::format("there is no contextual bandit {}", Quote(bandit.string())));
      }
    }
  }

  const Definitions& definitions_;
  Problems& problems_;
  std::set<std::string_view> trusted_names_;
  bool needs_default_;
  std::size_t unknown_count_ = 0;
};

class ChainChecker {
 public:
  ChainChecker(const Definitions& definitions, Problems& problems) : definitions_(definitions), problems_(problems) {}

  // The length of the longest chain of prerequisites below `key`. A fault is reported once, and then counts as none.
  std::size_t Height(std::string_view key) {
    const auto flag = definitions_.flags.find(key);
    if (flag == definitions_.flags.end()) return 0;
    if (const auto known = heights_.find(key); known != heights_.end()) return known->second;
    if (const auto start = std::ranges::find(path_, key); start != path_.end()) {
      problems_.Add("",
                    fmt::format("prerequisites form a cycle: {} -> {}", fmt::join(start, path_.end(), " -> "), key));
      return heights_[key] = 0;
    }
    if (path_.size() > Evaluator::kPrerequisiteDepthMax) return 0;  // The top of the path is too high already.

    path_.push_back(key);
    std::size_t height = 0;
    for (const std::string_view parent : PrerequisitesOf(*flag->second.value)) {
      height = std::max(height, Height(parent) + 1);
    }
    path_.pop_back();
    if (height > Evaluator::kPrerequisiteDepthMax) {
      problems_.Add("", fmt::format("the prerequisites of {} are more than {} deep", Quote(key),
                                    Evaluator::kPrerequisiteDepthMax));
      height = 0;
    }
    return heights_[key] = height;
  }

 private:
  const Definitions& definitions_;
  Problems& problems_;
  std::map<std::string_view, std::size_t> heights_;
  std::vector<std::string_view> path_;
};

}  // namespace

void Problems::Add(std::string_view place, std::string_view message) {
  if (listed_.size() == kListedMax) {
    ++unlisted_;
  } else {
    listed_.push_back(place.empty() ? std::string(message) : fmt::format("{}: {}", place, message));
  }
}

std::vector<std::string> Problems::List() const {
  std::vector<std::string> list = listed_;
  if (unlisted_ > 0) list.push_back(fmt::format("and {} more", unlisted_));
  return list;
}

std::string MemberPlace(std::string_view place, std::string_view name) {
  constexpr std::size_t kPlainBytesMax = 100;
  return fmt::format("{}{}{}", place, place.empty() ? "" : ".",
                     name.size() > kPlainBytesMax ? Quote(name) : std::string(name));
}

void CheckFlag(const Value& flag, const Value* trusted, const Definitions& definitions, const std::string& place,
               Problems& problems) {
  FlagChecker(trusted, definitions, problems).Run(flag, place);
}

std::vector<std::string_view> PrerequisitesOf(const Value& flag) {
  std::vector<std::string_view> keys;
  for (const Value& rule : ItemsOf(flag["rules"])) {
    for (const Value& parent : ItemsOf(rule["parentConditions"])) {
      if (parent["id"].is_string()) keys.emplace_back(parent["id"].string());
    }
  }
  return keys;
}

void CheckPrerequisites(const std::vector<std::string_view>& keys, const Definitions& definitions, Problems& problems) {
  ChainChecker checker(definitions, problems);
  for (const std::string_view key : keys) checker.Height(key);
}

}  // namespace manx::experiments
