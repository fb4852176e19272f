#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <random>
#include <string>

namespace manx {

// Hexadecimal digits that nobody can guess.
inline std::string RandomDigits(std::size_t count) {
  std::random_device random;
  std::string digits;
  while (digits.size() < count) digits += fmt::format("{:08x}", random());
  digits.resize(count);
  return digits;
}

}  // namespace manx
