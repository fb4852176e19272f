#include "features/tiles/plan.h"

#include <algorithm>
#include <utility>

#include "base/names.h"
#include "base/text.h"
#include "features/tiles/latest.h"

namespace manx::features {
namespace {

Formula FormulaOf(const AggregateConfig& aggregate) {
  const bool is_float = aggregate.field_type == ValueType::kFloat;
  switch (aggregate.aggregation) {
    case Aggregation::kCount:
      return Formula::kCount;
    case Aggregation::kSum:
      return is_float ? Formula::kFloatSum : Formula::kIntSum;
    case Aggregation::kAvg:
      return is_float ? Formula::kFloatAvg : Formula::kIntAvg;
    case Aggregation::kMin:
      return Formula::kMin;
    case Aggregation::kMax:
      return Formula::kMax;
    case Aggregation::kStddev:
      return Formula::kStddev;
    default:
      return Formula::kSummary;
  }
}

ValueType ResultType(const AggregateConfig& aggregate) {
  switch (aggregate.aggregation) {
    case Aggregation::kCount:
    case Aggregation::kDistinct:
      return ValueType::kInt;
    case Aggregation::kLastN:
      return ListOf(aggregate.field_type);
    case Aggregation::kSum:
      return aggregate.field_type == ValueType::kFloat ? ValueType::kFloat : ValueType::kInt;
    case Aggregation::kAvg:
    case Aggregation::kStddev:
    case Aggregation::kQuantile:
    case Aggregation::kDecayedSum:
      return ValueType::kFloat;
    default:
      return aggregate.field_type;
  }
}

}  // namespace

Plan::Plan(ViewConfig view_config) : view(std::move(view_config)) {
  for (const AggregateConfig& aggregate : view.aggregates) {
    has_decays = has_decays || aggregate.aggregation == Aggregation::kDecayedSum;
    const bool is_pushed = aggregate.aggregation == Aggregation::kLatest;
    aggregates.push_back({.formula = FormulaOf(aggregate),
                          .summary = is_pushed ? MakeLatest(*aggregate.field, view.ttl) : MakeSummary(aggregate)});
  }
  AssignSlots();
  ListFeatures();
}

void Plan::AssignSlots() {
  const auto take = [this](Slot count) { return std::exchange(slot_count, static_cast<Slot>(slot_count + count)); };
  for (AggregatePlan& aggregate : aggregates) {
    using enum Formula;
    const Formula formula = aggregate.formula;
    if (formula == kCount || formula == kFloatAvg || formula == kIntAvg || formula == kMin || formula == kMax) {
      aggregate.count = take(1);
    }
    if (formula == kFloatSum || formula == kFloatAvg) aggregate.value = take(1);
    if (formula == kIntSum || formula == kIntAvg) aggregate.value = take(kIntPieces);
    if (formula == kSummary) aggregate.value = static_cast<Slot>(summary_count++);
  }
  sums_end = slot_count;
  for (AggregatePlan& aggregate : aggregates) {
    if (aggregate.formula == Formula::kMin || aggregate.formula == Formula::kMax) aggregate.value = take(1);
  }
  greatest_end = slot_count;
  for (AggregatePlan& aggregate : aggregates) {
    if (aggregate.formula == Formula::kStddev) aggregate.value = take(kMomentSlots);
  }
}

void Plan::ListFeatures() {
  for (std::size_t position = 0; position < view.aggregates.size(); ++position) {
    const AggregateConfig& aggregate = view.aggregates[position];
    for (const NamedWindow& named : aggregate.windows) {
      Feature feature{named.feature, ResultType(aggregate), position};
      feature.window = static_cast<std::size_t>(std::ranges::find(windows, named.window) - windows.begin());
      if (feature.window == windows.size()) windows.push_back(named.window);
      if (IsNumber(feature.type)) feature.lane = lane_count++;
      feature_positions_[feature.name] = features.size();
      features.push_back(std::move(feature));
    }
  }
}

std::optional<std::size_t> Plan::FindFeature(std::string_view name) const {
  const auto found = feature_positions_.find(std::string(name));
  if (found == feature_positions_.end()) return std::nullopt;
  return found->second;
}

Result<std::size_t> Plan::RequireFeature(std::string_view name) const {
  if (const auto position = FindFeature(name)) return *position;
  return InvalidArgument("the view {} has no feature {}{}", Quote(view.name), Quote(name),
                         Suggest(name, NamesOf(features)));
}

}  // namespace manx::features
