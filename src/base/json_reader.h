// Reads requests' JSON with simdjson. The header is heavy: include it from .cc files only.
#pragma once

#include <simdjson.h>

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/column.h"
#include "base/limits.h"
#include "base/result.h"

namespace manx {

using Json = simdjson::dom::element;

// Parses with the calling thread's parser: the result is valid until that thread's next call. Fails on broken JSON
// and on nesting deeper than `nesting_max`.
Result<Json> ParseJson(const Buffer& text, std::size_t nesting_max);

// Ends the life of the calling thread's last result, and gives back the parser's memory if a large text made it
// grow. The next ParseJson() does the same, so this only matters on a thread that may then stay idle.
void ReleaseJson();

// Puts each member of `object` into the slot of its name. One that is null counts as absent, and one that is unknown or
// comes twice is an error.
Status ReadMembers(simdjson::dom::object object, std::span<const std::string> names,
                   std::span<std::optional<Json>* const> slots);

struct NamedColumn {
  std::string name;
  Column values;
};

// Reads an array of scalars, or one scalar as one row, choosing the narrowest type that holds them all: bool, int,
// float, then string (a number among strings is spelled out). Fails on a nested value or over `rows_max` rows.
// Ids stay exact: beside an int beyond 2^53 whole floats are read as ints, and an int beyond int64 is spelled out.
Result<Column> ReadColumn(Json values, std::size_t rows_max);

}  // namespace manx
