#pragma once

#include <cstddef>
#include <vector>

#include "base/column.h"
#include "features/tiles/entity.h"

namespace manx::features {

// What each of an entity's tiles holds by itself, for people to look at.
struct TileValues {
  // Of the tiles that some window holds at `now`. `entity` may be null.
  static TileValues Of(const Plan& plan, const Entity* entity, Time now);

  struct Span {
    Minute start;  // kAllTime for the tile of all that the other windows have left.
    Minute end;
  };

  std::vector<Span> spans;              // The newest first.
  std::vector<std::size_t> aggregates;  // All but the summaries, which are kept apart.
  std::vector<Column> columns;          // One for each of those, with a row for each tile.
};

}  // namespace manx::features
