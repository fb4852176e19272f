// Instructions are merged, filled in and stored, so media holds JSON as a tree that can change.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/result.h"

namespace manx::media {

using Json = nlohmann::json;

// Refuses nesting deeper than `nesting_max`, since copying and printing a tree recurse.
Result<Json> ReadJson(std::string_view text, std::size_t nesting_max = 256);
// Broken UTF-8 becomes U+FFFD.
std::string JsonText(const Json& value);

// Null when `object` is no object, or lacks the key.
const Json& Member(const Json& object, std::string_view key);
// A string without its quotes, nothing for null, and JSON for the rest.
std::string PlainText(const Json& value);
inline std::string TextOf(const Json& object, std::string_view key) { return PlainText(Member(object, key)); }
inline bool IsEmptyText(const Json& value) { return value.is_string() && value.get_ref<const std::string&>().empty(); }
Json TextOrNull(const std::string& text);

// Puts `over` on `base`, member by member where both are objects.
void MergeInto(Json& base, const Json& over);

}  // namespace manx::media
