#pragma once

#include <string_view>

namespace manx::search {

// In `pattern`, `*` is any text.
bool NameFits(std::string_view pattern, std::string_view name);

}  // namespace manx::search
