#pragma once

#include <cstdint>
#include <random>

namespace manx {

// From the machine, so that no other process or start is likely to draw the same. Too slow for a loop over rows.
inline std::uint64_t FreshRandomBits() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

}  // namespace manx
