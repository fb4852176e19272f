// Users' file names. None of them ever names a file of the server's.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace manx::media {

// Valid UTF-8 of at most 255 bytes, without control characters and without segments such as "..". Never empty.
std::string CleanName(std::string_view name);

// Without the dot, and empty when there is none.
std::string_view ExtensionOf(std::string_view name);
std::string_view BaseNameOf(std::string_view name);

// Only ASCII letters, digits and ".-_": a space becomes '-' and any other character '_'.
std::string UrlName(std::string_view name);
// One segment of a path, which keeps every character that a segment can hold.
std::string SegmentName(std::string_view name);

// `name`, or else the first of "a_1.jpg", "a_2.jpg", ... that is not yet in `taken`, to which it is added.
std::string TakeUniqueName(const std::string& name, std::set<std::string>& taken);

}  // namespace manx::media
