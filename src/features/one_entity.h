#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "features/catalog.h"

namespace manx::features {

// The caller's value of that name, as one row.
using FindValue = std::function<std::optional<Column>(std::string_view name)>;

// Reads exact values of the entity whose key `find` gives, by the parts' own names or those under `entities`. A part
// that is missing or does not fit is kInvalidArgument. Otherwise as View::Read().
Result<std::unique_ptr<Reading>> ReadEntity(const Catalog& catalog, const View& view,
                                            std::span<const std::size_t> features, const FindValue& find, Time now,
                                            Blocking blocking);

}  // namespace manx::features
