#include "experiments/eval/evaluator.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "experiments/eval/forcing.h"
#include "experiments/eval/javascript.h"
#include "experiments/eval/rule.h"

namespace manx::experiments {
namespace {

double BucketOf(const Hasher& hasher, const Value& id) {
  return id.is_string() ? hasher.Bucket(id.string()) : hasher.Bucket(ToText(id));
}

bool Admits(const Filter& filter, const Value* id) {
  return id != nullptr && FindRange(filter.ranges, BucketOf(filter.hasher, *id));
}

Decision Giving(Source source, const Outcome& outcome, std::string_view rule_id) {
  return {.source = source, .value = &outcome.value, .json = outcome.json, .rule_id = rule_id};
}

}  // namespace

// A flag that is being evaluated.
struct Evaluator::Frame {
  const Flag* flag;
  const Frame* caller;
  std::size_t depth;
};

std::string_view SourceName(Source source) {
  constexpr std::array<std::string_view, 7> kNames{
      "unknownFeature", "defaultValue", "force", "override", "experiment", "prerequisite", "cyclicPrerequisite"};
  return kNames[static_cast<std::size_t>(source)];
}

std::string Assignment::Unit() const { return hash_value != nullptr ? ToText(*hash_value) : ""; }

Evaluator::Evaluator(const Snapshot& snapshot, const User& user, StickyAssignments* sticky, Blocking blocking,
                     const LiveFeatures* features)
    : snapshot_(snapshot),
      user_(user),
      attributes_(user.attributes != nullptr ? *user.attributes : Value::Null()),
      sticky_(sticky),
      features_(features, attributes_),
      budget_(blocking) {}

Result<Decision> Evaluator::Evaluate(std::string_view key) { return Start(key, snapshot_.Find(key)); }

Result<Decision> Evaluator::Evaluate(const Flag& flag) { return Start(flag.key, &flag); }

Result<Decision> Evaluator::Start(std::string_view key, const Flag* flag) {
  exposures_.clear();
  failure_.reset();
  Result<Decision> decision = Decide(key, flag, nullptr);
  if (failure_) return Failure(std::move(*failure_));
  if (budget_.spent()) {
    if (budget_.blocking() == Blocking::kNever) return Fail(ErrorCode::kWouldBlock, "the decision takes long");
    return Fail(
        ErrorCode::kTooLarge,
        "deciding {} takes too much work; send smaller attributes, or simplify the conditions and prerequisites",
        Quote(key));
  }
  if (decision->source == Source::kOverride) decision->json = forced_json_ = decision->value->ToJson();
  decision->exposures = exposures_;
  return decision;
}

Decision Evaluator::Decide(std::string_view key, const Flag* flag, const Frame* caller) {
  for (const Frame* open = caller; open != nullptr; open = open->caller) {
    if (open->flag == flag) return {.source = Source::kCyclicPrerequisite};
  }
  if (const Value* forced = ForcedFeature(user_, key, budget_)) return {.source = Source::kOverride, .value = forced};
  if (flag == nullptr) return {.source = Source::kUnknownFeature};

  const Frame frame{flag, caller, caller != nullptr ? caller->depth + 1 : 0};
  if (frame.depth > kPrerequisiteDepthMax) {
    failure_ = Error{ErrorCode::kTooLarge,
                     fmt::format("prerequisites are more than {} deep at {}", kPrerequisiteDepthMax, Quote(key))};
  }
  for (const auto& pointer : flag->rules) {
    if (failure_ || !budget_.Spend(4)) break;
    const Rule& rule = *pointer;
    const Parents parents = CheckParents(rule, frame);
    if (parents == Parents::kCycle) return {.source = Source::kCyclicPrerequisite};
    if (parents == Parents::kGate) return {.source = Source::kPrerequisite};
    if (parents == Parents::kFail || !PassesFilters(rule)) continue;

    if (rule.kind == Rule::Kind::kForce && Meets(rule.condition) && InRollout(rule)) {
      Decision decision = Giving(Source::kForce, rule.forced, rule.id);
      decision.rollout = rule.rollout;
      return decision;
    }
    if (rule.kind != Rule::Kind::kExperiment) continue;
    if (const auto assignment = RunExperiment(*flag, rule); assignment && !assignment->variation().passthrough) {
      Decision decision = Giving(Source::kExperiment, assignment->variation().outcome, rule.id);
      decision.assignment = assignment;
      return decision;
    }
  }
  return Giving(Source::kDefaultValue, flag->default_outcome, "");
}

Evaluator::Parents Evaluator::CheckParents(const Rule& rule, const Frame& frame) {
  for (const Prerequisite& parent : rule.prerequisites) {
    if (failure_ || !budget_.Spend(2 + frame.depth / 4)) return Parents::kFail;
    const Decision decision = Decide(parent.key, parent.flag, &frame);
    if (decision.source == Source::kCyclicPrerequisite) return Parents::kCycle;
    if (!HoldsForParent(parent.condition, *decision.value, budget_))
      return parent.gate ? Parents::kGate : Parents::kFail;
  }
  return Parents::kPass;
}

const Value* Evaluator::FindId(std::string_view attribute) {
  if (!attributes_.is_object() || !budget_.Spend(attributes_.object().size() / 4)) return nullptr;
  const Value* id = attributes_.Find(attribute);
  return id != nullptr && IsTruthy(*id) && budget_.Spend(4) && PayToRead(*id, budget_) ? id : nullptr;
}

Evaluator::Identity Evaluator::Identify(const Rule& rule) {
  const Value* id = FindId(rule.hash_attribute);
  if (id == nullptr && sticky_ != nullptr && rule.may_stick && !rule.fallback_attribute.empty()) {
    if (const Value* fallback = FindId(rule.fallback_attribute)) return {rule.fallback_attribute, fallback};
  }
  return {rule.hash_attribute, id};
}

bool Evaluator::Meets(const Condition& condition) {
  const bool holds = Holds(condition, attributes_, features_, budget_);
  if (features_.failed()) failure_ = features_.TakeFailure();
  return holds;
}

// Null for a rule that is no bandit.
const BanditLeaf* Evaluator::FindLeaf(const Rule& rule) {
  const auto leaf = std::ranges::find_if(rule.leaves, [this](const BanditLeaf& one) { return Meets(one.condition); });
  return leaf != rule.leaves.end() ? &*leaf : nullptr;
}

bool Evaluator::PassesFilters(const Rule& rule) {
  return std::ranges::all_of(rule.filters,
                             [this](const Filter& filter) { return Admits(filter, FindId(filter.attribute)); });
}

bool Evaluator::InRollout(const Rule& rule) {
  if (!rule.rollout) return true;
  const Value* id = Identify(rule).value;
  return id != nullptr && rule.rollout_range.Holds(BucketOf(rule.hasher, *id));
}

std::optional<Assignment> Evaluator::RunExperiment(const Flag& flag, const Rule& rule) {
  const std::size_t count = rule.experiment.variations.size();
  const auto [attribute, id] = Identify(rule);
  Assignment assignment{.flag = &flag, .experiment = &rule.experiment, .hash_attribute = attribute, .hash_value = id};
  if (const auto forced = ForcedVariation(user_, rule.experiment, budget_)) {
    assignment.index = *forced;
    assignment.leaf = FindLeaf(rule);
    return *forced < count ? std::optional(assignment) : std::nullopt;
  }
  if (id == nullptr || rule.hasher.version() == 0) return std::nullopt;

  const bool sticky = sticky_ != nullptr && rule.may_stick;
  const Recalled recalled = sticky ? Recall(rule) : Recalled{};
  if (recalled.blocked) return std::nullopt;
  if (!recalled.index) {
    if (rule.name_space && !Admits(*rule.name_space, id)) return std::nullopt;
    if (!Meets(rule.condition)) return std::nullopt;
  }
  assignment.leaf = FindLeaf(rule);
  assignment.bucket = BucketOf(rule.hasher, *id);
  const std::vector<Range>& ranges = assignment.leaf != nullptr ? assignment.leaf->ranges : rule.ranges;
  assignment.index = recalled.index ? *recalled.index : FindRange(ranges, *assignment.bucket).value_or(count);
  if (assignment.index >= count || failure_ || budget_.spent()) return std::nullopt;
  assignment.hash_used = true;
  assignment.sticky_bucket_used = recalled.index.has_value();
  if (sticky) Remember(rule, assignment);
  Expose(assignment);
  return assignment;
}

void Evaluator::Expose(const Assignment& assignment) {
  budget_.Spend(exposures_.size());
  const bool known = std::ranges::any_of(exposures_, [&](const Assignment& other) {
    return other.index == assignment.index && other.hash_value == assignment.hash_value &&
           other.experiment->key == assignment.experiment->key;
  });
  if (!known) exposures_.push_back(assignment);
}

}  // namespace manx::experiments
