// The records of a view's own topic, in which each entity has one partition.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "features/cluster/route.h"
#include "features/cluster/source_log.h"

namespace manx::features {

kafka::Partition PartitionOfKey(std::string_view key, std::int32_t partitions);

// What one run of one partition holds for one of the view's partitions; or else the keys of an erasure.
struct Shuffle {
  explicit Shuffle(const Route& route);

  // Only the fields that the view reads are kept.
  [[nodiscard]] std::string Encode(const Route& route) const;
  static Result<Shuffle> Decode(std::string_view bytes, const Route& route);

  kafka::Partition source = 0;
  kafka::Offset source_next = 0;
  Placed events;
  Placed partials;  // With the columns of the route's PartialLayout too.
  std::vector<std::string> erased;
};

}  // namespace manx::features
