#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace manx {

// All of `text` as a number, by std::from_chars's rules: no white space, no '+', and nothing out of the type's range.
// A floating-point one may be "inf" or "nan".
template <typename Number>
std::optional<Number> ParseNumber(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

}  // namespace manx
