#include "features/tiles/tile_values.h"

#include <algorithm>

#include "features/tiles/evaluator.h"

namespace manx::features {
namespace {

// `horizon` is the one under which the tile took its size.
Minute EndOf(Minute start, const Horizon& horizon) {
  Minute later_edge = MinuteOf(horizon.now()) + 1;
  for (const Horizon::Edge& edge : horizon.edges()) {
    if (start >= edge.start && edge.tile_minutes > 0) {
      return &edge == horizon.edges().data() ? start + edge.tile_minutes
                                             : std::min(start + edge.tile_minutes, later_edge);
    }
    if (edge.tile_minutes > 0) later_edge = edge.start;
  }
  return later_edge;
}

}  // namespace

TileValues TileValues::Of(const Plan& plan, const Entity* entity, Time now) {
  TileValues values;
  if (entity == nullptr) return values;
  std::vector<std::size_t> features;
  for (std::size_t position = 0; position < plan.features.size(); ++position) {
    const Feature& feature = plan.features[position];
    if (plan.aggregates[feature.aggregate].summary || std::ranges::count(values.aggregates, feature.aggregate) > 0)
      continue;
    features.push_back(position);
    values.aggregates.push_back(feature.aggregate);
    values.columns.emplace_back(feature.type);
  }
  Evaluator evaluator(plan, features);
  const Horizon folded(plan, entity->header().folded());
  const Minute oldest = Horizon(plan, now).edges().back().start;
  std::uint32_t begin = 0;
  for (const Tile& tile : entity->tiles()) {
    if (tile.start < oldest) break;
    values.spans.push_back({tile.start, EndOf(tile.start, folded)});
    evaluator.AppendOfCells(entity->cells().Slice(std::exchange(begin, tile.cells_end), tile.cells_end),
                            values.columns);
  }
  return values;
}

}  // namespace manx::features
