#pragma once

#include <cstdint>
#include <span>

#include "cql/wire.h"

namespace manx::cql {

// Where Murmur3Partitioner puts the partition whose key is made of `values` at `parts`.
std::int64_t TokenOf(const Values& values, std::span<const std::size_t> parts);

}  // namespace manx::cql
