#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "features/tiles/plan.h"

namespace manx::features {

// A partial tile stands for several events of one entity and minute that agree in every `where` and `since`, and in
// which fields are null. It is a row of a batch: the newest of those events, and then these columns.
struct PartialLayout {
  enum class Statistic : std::uint8_t { kCount, kSum, kMin, kMax, kMean, kSquares };
  struct Entry {
    Statistic statistic = Statistic::kCount;
    std::size_t field = 0;  // Of the stream.
    Field column;           // Named like "sum_rating".
  };

  PartialLayout(const Plan& plan, std::span<const Field> stream_fields);

  std::size_t first_column;    // That of the count.
  std::vector<Entry> entries;  // Squared distances follow their mean.
  // By aggregate: the column of its statistic, or 0 if it needs none but the count.
  std::vector<std::size_t> columns;
};

}  // namespace manx::features
