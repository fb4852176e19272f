// Names of indexes, aliases and documents.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace manx::search {

inline constexpr std::size_t kNameBytesMax = 255;

Status CheckIndexName(std::string_view name);
Status CheckAliasName(std::string_view name);
Status CheckId(std::string_view id);

// Without the empty parts.
std::vector<std::string_view> SplitList(std::string_view list, char separator = ',');

}  // namespace manx::search
