// How a view's aggregates are laid out in tiles and in ready rows.
//
// A tile holds cells, each a slot number and an eight-byte value; a cell that would change nothing is left out. Slots
// come in three kinds, in this order, and the kind says how two cells merge:
//   sums      doubles that add. A count is one; an int sum takes three of 21 bits each, so that it stays exact.
//   greatest  int64s of which the larger wins. Doubles are mapped so as to keep their order; a minimum is inverted.
//   moments   three slots (count, mean, squared distance from the mean) that merge without cancellation.
// The numbering is stored, so its rules must never change.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "features/tiles/summary.h"
#include "features/view_config.h"

namespace manx::features {

using Slot = std::uint16_t;

inline constexpr std::int64_t kIntPieceSize = 1 << 21;
inline constexpr Slot kIntPieces = 3;
inline constexpr Slot kMomentSlots = 3;

// How slots turn into a value.
enum class Formula : std::uint8_t { kCount, kFloatSum, kIntSum, kFloatAvg, kIntAvg, kMin, kMax, kStddev, kSummary };

struct AggregatePlan {
  Formula formula = Formula::kCount;
  Slot count = 0;  // For count, avg, min and max.
  Slot value = 0;  // The first of its other slots; for a summary, its position among the entity's summaries.
  std::shared_ptr<const Summary> summary;
};

struct Feature {
  std::string name;
  ValueType type = ValueType::kInt;
  std::size_t aggregate = 0;
  std::size_t window = 0;           // In Plan::windows.
  std::optional<std::size_t> lane;  // Its place in the ready row. Only numbers have one, in the file's order.
};

// Immutable.
struct Plan {
  explicit Plan(ViewConfig view_config);

  [[nodiscard]] std::optional<std::size_t> FindFeature(std::string_view name) const;
  // The same, but it fails with kInvalidArgument, naming the nearest.
  [[nodiscard]] Result<std::size_t> RequireFeature(std::string_view name) const;

  ViewConfig view;
  std::vector<AggregatePlan> aggregates;  // Parallel to view.aggregates.
  std::vector<Feature> features;
  std::vector<Window> windows;  // Distinct.
  std::size_t lane_count = 0;
  Slot sums_end = 0;
  Slot greatest_end = 0;
  Slot slot_count = 0;
  std::size_t summary_count = 0;
  bool has_decays = false;  // Some feature is a decayed sum, which is right for one instant only.

 private:
  void AssignSlots();
  void ListFeatures();

  std::unordered_map<std::string, std::size_t> feature_positions_;
};

}  // namespace manx::features
