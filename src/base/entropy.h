#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>

namespace manx {

// From the machine, so that no other process or start is likely to draw the same. Too slow for a loop over rows.
inline std::uint64_t FreshRandomBits() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

// Hexadecimal digits that nobody can guess.
inline std::string RandomDigits(std::size_t count) {
  std::random_device random;
  std::string digits;
  while (digits.size() < count) digits += fmt::format("{:08x}", random());
  digits.resize(count);
  return digits;
}

}  // namespace manx
