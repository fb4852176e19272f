// Names of things, for checks and for Suggest().
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace manx {

// Whether `text` is one or more ASCII letters, digits and `marks`.
inline bool IsWordOf(std::string_view text, std::string_view marks) {
  return !text.empty() && std::ranges::all_of(text, [marks](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           marks.find(c) != std::string_view::npos;
  });
}

template <typename Items, typename NameOf>
std::vector<std::string> NamesOf(const Items& items, NameOf name_of) {
  std::vector<std::string> names;
  names.reserve(std::size(items));
  for (const auto& item : items) names.emplace_back(std::invoke(name_of, item));
  return names;
}

// Each item's member `name`.
template <typename Items>
std::vector<std::string> NamesOf(const Items& items) {
  return NamesOf(items, [](const auto& item) { return item.name; });
}

}  // namespace manx
