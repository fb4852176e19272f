#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

namespace manx::kafka {

using Partition = std::int32_t;
using Offset = std::int64_t;

// A place in each partition of one topic.
using Offsets = std::map<Partition, Offset>;

// A partition that is not listed is at its start.
inline Offset OffsetOf(const Offsets& offsets, Partition partition) {
  const auto found = offsets.find(partition);
  return found == offsets.end() ? 0 : found->second;
}

// How many messages lie from `at` to `goal`.
inline Offset Distance(const Offsets& at, const Offsets& goal) {
  Offset count = 0;
  for (const auto& [partition, end] : goal) count += std::max<Offset>(end - OffsetOf(at, partition), 0);
  return count;
}

}  // namespace manx::kafka
