#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "base/column.h"
#include "features/tiles/entity.h"
#include "features/tiles/horizon.h"
#include "features/tiles/totals.h"

namespace manx::features {

// Turns an entity into the values of some features, in one pass over its tiles. Serving and training both get their
// numbers here. A null entity is one with no events. One thread uses it.
class Evaluator {
 public:
  // `features` are positions in the plan, which must outlive this object.
  Evaluator(const Plan& plan, std::span<const std::size_t> features);
  // For every feature that has a lane.
  static Evaluator ForRows(const Plan& plan);

  // Appends one exact value to each of `columns`, which are parallel to the features and have their types. An int
  // sum beyond int64, and a float beyond a double, is null.
  void AppendExact(const Entity* entity, const Horizon& horizon, std::span<Column> columns);

  // The same of one tile's cells, whatever the features' windows. No feature may be a summary.
  void AppendOfCells(Cells cells, std::span<Column> columns);

  // Writes each feature to its lane, NaN for null. Returns the first time at which the row may be out of date.
  Time FillRow(const Entity* entity, const Horizon& horizon, float* row);

 private:
  struct Output {
    Formula formula;
    ValueType type;
    Slot count;
    Slot value;
    std::uint32_t lane;
    std::uint32_t column;
  };
  // A count or float sum, whose lane is simply its slot.
  struct Copy {
    Slot slot;
    std::uint16_t lane;
  };
  struct WindowOutputs {
    std::vector<Output> all;
    std::vector<Copy> copied;
    std::vector<Output> computed;  // `all` without `copied`.
  };
  struct SummaryOutput {
    const Summary* summary;
    std::size_t position;
    const Window* window;
    std::size_t lane;
    std::size_t column;
    Column scratch;
  };

  // Calls `emit` for each window once `totals_` holds it. Returns when the first tile leaves one of them.
  template <typename Emit>
  Time WalkTiles(const Entity* entity, const Horizon& horizon, Emit emit);
  void FindSummaries(const Entity* entity);

  [[nodiscard]] double Number(const Output& output) const;
  [[nodiscard]] __int128_t IntSum(const Output& output) const;
  [[nodiscard]] std::int64_t Extreme(const Output& output) const;
  void Append(const Output& output, Column& column) const;

  const Plan& plan_;
  Totals totals_;
  std::vector<WindowOutputs> windows_;
  std::vector<SummaryOutput> summaries_;
  std::vector<std::string_view> summary_states_;
};

}  // namespace manx::features
