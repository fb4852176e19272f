#include "features/tiles/evaluator.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/bytes.h"

namespace manx::features {
namespace {

constexpr double kNull = std::numeric_limits<double>::quiet_NaN();

// A writer may have folded the entity's tiles for a hop that came just after the reader looked at the clock.
bool FoldedLater(const Entity* entity, const Horizon& horizon) {
  return entity != nullptr && entity->header().folded() > horizon.now();
}

}  // namespace

Evaluator::Evaluator(const Plan& plan, std::span<const std::size_t> features)
    : plan_(plan), totals_(plan), windows_(plan.windows.size()), summary_states_(plan.summary_count) {
  for (std::size_t column = 0; column < features.size(); ++column) {
    const Feature& feature = plan.features[features[column]];
    const AggregatePlan& aggregate = plan.aggregates[feature.aggregate];
    const auto lane = static_cast<std::uint16_t>(feature.lane.value_or(0));
    if (aggregate.summary) {
      summaries_.push_back({aggregate.summary.get(), aggregate.value, &plan.windows[feature.window], lane, column,
                            Column(feature.type)});
      continue;
    }
    WindowOutputs& window = windows_[feature.window];
    window.all.push_back(
        {aggregate.formula, feature.type, aggregate.count, aggregate.value, lane, static_cast<std::uint32_t>(column)});
    if (aggregate.formula == Formula::kCount || aggregate.formula == Formula::kFloatSum) {
      window.copied.push_back({aggregate.formula == Formula::kCount ? aggregate.count : aggregate.value, lane});
    } else {
      window.computed.push_back(window.all.back());
    }
  }
}

Evaluator Evaluator::ForRows(const Plan& plan) {
  std::vector<std::size_t> features;
  for (std::size_t i = 0; i < plan.features.size(); ++i) {
    if (plan.features[i].lane) features.push_back(i);
  }
  return {plan, features};
}

template <typename Emit>
Time Evaluator::WalkTiles(const Entity* entity, const Horizon& horizon, Emit emit) {
  const std::span<const Tile> tiles = entity != nullptr ? entity->tiles() : std::span<const Tile>();
  const Cells cells = entity != nullptr ? entity->cells() : Cells();
  totals_.Clear();
  Time changes = Time::max();
  std::size_t held = 0;
  std::uint32_t added = 0;
  for (const Horizon::Edge& edge : horizon.edges()) {
    const WindowOutputs& outputs = windows_[edge.window];
    if (outputs.all.empty()) continue;
    while (held < tiles.size() && tiles[held].start >= edge.start) ++held;
    if (held > 0) {
      const Tile& oldest = tiles[held - 1];
      totals_.Add(cells.Slice(std::exchange(added, oldest.cells_end), oldest.cells_end));
      changes = std::min(changes, plan_.windows[edge.window].Drops(oldest.start));
    }
    emit(outputs);
  }
  return changes;
}

void Evaluator::FindSummaries(const Entity* entity) {
  if (summaries_.empty()) return;
  ByteReader in(entity != nullptr ? entity->summaries() : "");
  for (std::string_view& state : summary_states_) state = in.Text();
}

void Evaluator::AppendExact(const Entity* entity, const Horizon& horizon, std::span<Column> columns) {
  if (FoldedLater(entity, horizon)) return AppendExact(entity, Horizon(plan_, entity->header().folded()), columns);
  WalkTiles(entity, horizon, [&](const WindowOutputs& outputs) {
    for (const Output& output : outputs.all) Append(output, columns[output.column]);
  });
  FindSummaries(entity);
  for (const SummaryOutput& output : summaries_) {
    output.summary->Read(summary_states_[output.position], *output.window, horizon.now(), columns[output.column]);
  }
}

void Evaluator::AppendOfCells(Cells cells, std::span<Column> columns) {
  totals_.Clear();
  totals_.Add(cells);
  for (const WindowOutputs& outputs : windows_) {
    for (const Output& output : outputs.all) Append(output, columns[output.column]);
  }
}

Time Evaluator::FillRow(const Entity* entity, const Horizon& horizon, float* row) {
  if (FoldedLater(entity, horizon)) return FillRow(entity, Horizon(plan_, entity->header().folded()), row);
  Time changes = WalkTiles(entity, horizon, [&](const WindowOutputs& outputs) {
    for (const Copy copy : outputs.copied) row[copy.lane] = static_cast<float>(totals_.Double(copy.slot));
    for (const Output& output : outputs.computed) row[output.lane] = static_cast<float>(Number(output));
  });
  FindSummaries(entity);
  for (SummaryOutput& output : summaries_) {
    output.scratch.Truncate(0);
    changes = std::min(
        changes, output.summary->Read(summary_states_[output.position], *output.window, horizon.now(), output.scratch));
    row[output.lane] = static_cast<float>(output.scratch.Number(0));
  }
  return changes;
}

__int128_t Evaluator::IntSum(const Output& output) const {
  __int128_t sum = 0;
  for (Slot piece = kIntPieces; piece-- > 0;) {
    sum = sum * kIntPieceSize + static_cast<std::int64_t>(totals_.Double(output.value + piece));
  }
  return sum;
}

std::int64_t Evaluator::Extreme(const Output& output) const {
  return output.formula == Formula::kMin ? ~totals_.Int(output.value) : totals_.Int(output.value);
}

double Evaluator::Number(const Output& output) const {
  const auto int_sum = [&] {
    constexpr double kSize = kIntPieceSize;
    return (totals_.Double(output.value + 2) * kSize + totals_.Double(output.value + 1)) * kSize +
           totals_.Double(output.value);
  };
  // Dividing by a count of 0 gives NaN, since the sum is 0 too.
  switch (output.formula) {
    case Formula::kCount:
      return totals_.Double(output.count);
    case Formula::kFloatSum:
      return totals_.Double(output.value);
    case Formula::kIntSum:
      return int_sum();
    case Formula::kFloatAvg:
      return totals_.Double(output.value) / totals_.Double(output.count);
    case Formula::kIntAvg:
      return int_sum() / totals_.Double(output.count);
    case Formula::kStddev: {
      const double count = totals_.Double(output.value);
      return count < 2 ? kNull : std::sqrt(totals_.Double(output.value + 2) / (count - 1));
    }
    default:
      if (totals_.Double(output.count) == 0) return kNull;
      return output.type == ValueType::kFloat ? std::bit_cast<double>(KeepOrder(Extreme(output)))
                                              : static_cast<double>(Extreme(output));
  }
}

void Evaluator::Append(const Output& output, Column& column) const {
  if (output.type == ValueType::kFloat) {
    const double number = Number(output);
    column.AppendFloat(std::isfinite(number) ? number : kNull);
  } else if (output.formula == Formula::kCount) {
    column.AppendInt(static_cast<std::int64_t>(totals_.Double(output.count)));
  } else if (output.formula == Formula::kIntSum) {
    const __int128_t sum = IntSum(output);
    const auto narrow = static_cast<std::int64_t>(sum);
    narrow == sum ? column.AppendInt(narrow) : column.AppendNull();
  } else {
    totals_.Double(output.count) > 0 ? column.AppendInt(Extreme(output)) : column.AppendNull();
  }
}

}  // namespace manx::features
