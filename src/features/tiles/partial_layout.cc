#include "features/tiles/partial_layout.h"

#include <algorithm>
#include <string>

namespace manx::features {

PartialLayout::PartialLayout(const Plan& plan, std::span<const Field> stream_fields)
    : first_column(stream_fields.size()), entries{{Statistic::kCount, 0, {"count", ValueType::kInt}}} {
  for (const AggregateConfig& aggregate : plan.view.aggregates) {
    const auto add = [&](Statistic statistic, const std::string& prefix) {
      const bool is_float = aggregate.field_type == ValueType::kFloat || statistic >= Statistic::kMean;
      const Field column{prefix + stream_fields[*aggregate.field].name, is_float ? ValueType::kFloat : ValueType::kInt};
      const auto place = static_cast<std::size_t>(std::ranges::find(entries, column, &Entry::column) - entries.begin());
      if (place == entries.size()) entries.push_back({statistic, *aggregate.field, column});
      return first_column + place;
    };
    std::size_t& column = columns.emplace_back();
    using enum Aggregation;
    if (aggregate.aggregation == kSum || aggregate.aggregation == kAvg) column = add(Statistic::kSum, "sum_");
    if (aggregate.aggregation == kMin) column = add(Statistic::kMin, "min_");
    if (aggregate.aggregation == kMax) column = add(Statistic::kMax, "max_");
    if (aggregate.aggregation == kStddev) {
      column = add(Statistic::kMean, "mean_");
      add(Statistic::kSquares, "squares_");
    }
  }
}

}  // namespace manx::features
