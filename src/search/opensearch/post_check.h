#pragma once

#include <string_view>

#include "base/bitmap.h"
#include "search/mapping/mapping.h"
#include "search/permissions.h"

namespace manx::search::opensearch {

// Whether a source names one of `containers`. `mapping` is a protected index's. It trusts nothing but the source.
bool MaySee(std::string_view source, const Mapping& mapping, const Bitmap& containers, const Permissions& permissions);

// Refuses a source, which is valid JSON, whose containers OpenSearch might rename.
Status CheckContainers(std::string_view source, const Mapping& mapping);

// Whether `after` lacks a member of `before`.
bool LostAny(const Bitmap& before, const Bitmap& after);

}  // namespace manx::search::opensearch
