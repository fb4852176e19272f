#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "base/column.h"
#include "base/result.h"

namespace manx {

// The longest string that one part of an entity's key may be.
inline constexpr std::size_t kKeyBytesMax = 1024;

// Makes a column that a client sent fit one part of a key: "1" and 1.0 become the int 1, and 42 the string "42".
// Gives nullopt when `sent` fits as it is. Fails, naming the key and the row, on a null, empty or overlong value and
// on one that would be changed, such as 1.7.
Result<std::optional<Column>> ConvertKeyColumn(const Column& sent, const Field& key);

// The same, but a row that does not fit gets some key that does, and is added to `unfit`.
Column ConvertKeysThatFit(const Column& sent, ValueType type, std::vector<std::size_t>& unfit);

// The int that a text stands for as a key.
std::optional<std::int64_t> IntOfKey(std::string_view text);

}  // namespace manx
