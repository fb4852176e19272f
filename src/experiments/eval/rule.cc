#include "experiments/eval/rule.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "experiments/eval/javascript.h"

namespace manx::experiments {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// JavaScript's `value || otherwise`.
std::string TextOr(const Value& value, const std::string& otherwise) {
  return IsTruthy(value) ? ToText(value) : otherwise;
}

// What JavaScript makes of a missing member in a concatenation.
std::string TextOfMember(const Value& object, std::string_view key) {
  return object.Find(key) != nullptr ? ToText(object[key]) : "undefined";
}

int VersionOr(const Value& version, int otherwise) {
  if (!IsTruthy(version)) return otherwise;
  return version.is_number() && (version.number() == 1 || version.number() == 2) ? static_cast<int>(version.number())
                                                                                 : 0;
}

// The two items from `first` on. Empty when they are missing.
Range RangeOf(const Value& list, std::size_t first = 0) {
  const Value::Array& items = ItemsOf(list);
  return items.size() < first + 2 ? Range{} : Range{ToNumber(items[first]), ToNumber(items[first + 1])};
}

std::vector<Range> RangesOf(const Value& list) {
  std::vector<Range> ranges;
  for (const Value& item : ItemsOf(list)) ranges.push_back(RangeOf(item));
  return ranges;
}

Range RolloutRange(const Value& source) {
  if (IsTruthy(source["range"])) return RangeOf(source["range"]);
  const Value& coverage = source["coverage"];
  if (coverage.is_number() && coverage.number() == 0) return {};
  return {-kInfinity, std::nextafter(ToNumber(coverage), kInfinity)};  // A bucket equal to the coverage is in.
}

std::vector<Range> SplitOf(const Value& source, const Value& weights) {
  if (IsTruthy(source["ranges"])) return RangesOf(source["ranges"]);
  const double coverage = source.Find("coverage") != nullptr ? ToNumber(source["coverage"]) : 1;
  return BucketRanges(EffectiveWeights(VariationsOf(source).array().size(), weights), coverage);
}

std::vector<double> SharesOf(const Value& source, std::size_t count) {
  std::vector<double> shares = EffectiveWeights(count, source["weights"]);
  std::vector<double> widths;
  for (const Range range : RangesOf(source["ranges"]))
    widths.push_back(std::min(range.end, 1.0) - std::max(range.start, 0.0));
  widths.resize(count);
  if (std::ranges::any_of(widths, [](double width) { return width > 0; })) shares = widths;
  for (double& share : shares) share = share > 0 ? std::min(share, 1.0) : 0;
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share = total > 0 ? share / total : 1 / static_cast<double>(count);
  return shares;
}

Value Describe(const Value& source, const std::string& flag_key) {
  Value description(Value::Object{{"variations", VariationsOf(source)},
                                  {"key", IsTruthy(source["key"]) ? source["key"] : Value(flag_key)}});
  for (const std::string_view name : {"coverage", "bucketVersion", "minBucketVersion"}) {
    if (const Value* value = source.Find(name)) description.Set(name, *value);
  }
  for (const std::string_view name :
       {"weights", "hashAttribute", "fallbackAttribute", "disableStickyBucketing", "namespace", "meta", "ranges",
        "name", "phase", "seed", "hashVersion", "filters"}) {
    if (IsTruthy(source[name])) description.Set(name, source[name]);
  }
  return description;
}

std::vector<BanditLeaf> CompileLeaves(const Value& source, const Value& bandit, const RuleContext& rules) {
  std::vector<BanditLeaf> leaves;
  const auto add = [&](const Value& condition, const Value* id, const Value& weights, const Value& reported) {
    Value report{Value::Object{}};
    if (id != nullptr) report.Set("leafId", *id);
    if (!reported.is_null()) report.Set("variationWeights", reported);
    if (const Value* version = bandit.Find("banditVersion")) report.Set("banditVersion", *version);
    leaves.push_back({CompileCondition(condition, rules.groups, rules.patterns), SplitOf(source, weights), weights,
                      std::move(report)});
  };
  for (const Value& context : ItemsOf(bandit["contexts"])) {
    add(context["condition"], context.Find("leafId"), context["weights"], context["weights"]);
  }
  const std::size_t count = VariationsOf(source).array().size();
  const Value equal(Value::Array(count, Value(1 / static_cast<double>(count))));
  const Value no_leaf(-1.0);
  add(Value::Null(), &no_leaf, source["weights"], IsTruthy(source["weights"]) ? source["weights"] : equal);
  return leaves;
}

void CompileExperiment(const Value& source, const std::string& flag_key, const RuleContext& context, Rule& rule) {
  Experiment& experiment = rule.experiment;
  experiment.key = ExperimentKeyOf(source, flag_key);
  experiment.description = Describe(source, flag_key);
  const Value::Array& metas = ItemsOf(source["meta"]);
  for (const Value& value : VariationsOf(source).array()) {
    const std::size_t index = experiment.variations.size();
    const Value& meta = index < metas.size() ? metas[index] : Value::Null();
    experiment.variations.push_back({.key = TextOr(meta["key"], std::to_string(index)),
                                     .name = TextOr(meta["name"], ""),
                                     .outcome = {value, value.ToJson()},
                                     .passthrough = IsTruthy(meta["passthrough"])});
    rule.sticky_variations.push_back(meta["key"].is_null() ? std::nullopt : std::optional(ToText(meta["key"])));
  }

  rule.ranges = SplitOf(source, source["weights"]);
  const Value& reference = source["contextualBanditRef"];
  const Value& bandit = IsTruthy(reference) ? context.contextual_bandits[ToText(reference)] : Value::Null();
  if (IsTruthy(bandit)) rule.leaves = CompileLeaves(source, bandit, context);
  if (!IsTruthy(reference)) experiment.weights = SharesOf(source, experiment.variations.size());

  if (const Value& name_space = source["namespace"]; IsTruthy(name_space) && !IsTruthy(source["filters"])) {
    const std::string name = ItemsOf(name_space).empty() ? "" : ToText(name_space.array()[0]);
    rule.name_space = Filter{.hasher = Hasher("__" + name, 1), .ranges = {RangeOf(name_space, 1)}};
  }
  rule.sticky_prefix = experiment.key + "__";
  rule.sticky_key = rule.sticky_prefix + TextOr(source["bucketVersion"], "0");
  rule.bucket_version_min = ToNumber(source["minBucketVersion"]);
}

}  // namespace

Rule CompileRule(const Value& source, const std::string& flag_key, const RuleContext& context) {
  Rule rule{.kind = KindOf(source),
            .id = TextOr(source["id"], ""),
            .condition = CompileCondition(source["condition"], context.groups, context.patterns),
            .hash_attribute = HashAttributeOf(source),
            .fallback_attribute = TextOr(source["fallbackAttribute"], ""),
            .may_stick = !IsTruthy(source["disableStickyBucketing"]),
            .hasher = HasherOf(source, flag_key)};
  for (const Value& parent : ItemsOf(source["parentConditions"])) {
    const std::string key = TextOfMember(parent, "id");
    rule.prerequisites.push_back({key, context.snapshot.Find(key),
                                  CompileCondition(parent["condition"], context.groups, context.patterns),
                                  IsTruthy(parent["gate"])});
  }
  for (const Value& filter : ItemsOf(source["filters"])) {
    rule.filters.push_back({TextOr(filter["attribute"], "id"),
                            Hasher(TextOfMember(filter, "seed"), VersionOr(filter["hashVersion"], 2)),
                            RangesOf(filter["ranges"])});
  }
  if (rule.kind == Rule::Kind::kForce) {
    rule.forced = {source["force"], source["force"].ToJson()};
    rule.rollout = IsRollout(source);
    rule.rollout_range = RolloutRange(source);
  }
  if (rule.kind == Rule::Kind::kExperiment) CompileExperiment(source, flag_key, context, rule);
  return rule;
}

Rule::Kind KindOf(const Value& rule) {
  if (rule.Find("force") != nullptr) return Rule::Kind::kForce;
  return ItemsOf(VariationsOf(rule)).size() >= 2 ? Rule::Kind::kExperiment : Rule::Kind::kNeither;
}

const Value& VariationsOf(const Value& rule) {
  return rule["contextualVariations"].is_null() ? rule["variations"] : rule["contextualVariations"];
}

std::string ExperimentKeyOf(const Value& rule, const std::string& flag_key) { return TextOr(rule["key"], flag_key); }

bool IsRollout(const Value& rule) {
  return KindOf(rule) == Rule::Kind::kForce && (IsTruthy(rule["range"]) || rule.Find("coverage") != nullptr);
}

Hasher HasherOf(const Value& rule, const std::string& flag_key) {
  const std::string default_seed = KindOf(rule) == Rule::Kind::kForce ? flag_key : ExperimentKeyOf(rule, flag_key);
  return {TextOr(rule["seed"], default_seed), VersionOr(rule["hashVersion"], 1)};
}

std::string HashAttributeOf(const Value& rule) { return TextOr(rule["hashAttribute"], "id"); }

const Value::Array& ItemsOf(const Value& value) {
  static const Value::Array none;
  return value.is_array() ? value.array() : none;
}

}  // namespace manx::experiments
