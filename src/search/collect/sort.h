#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "search/mapping/mapping.h"

namespace manx::search {

// Text for a keyword or an id, where nothing stands for a missing one. Any other key has a number, in the form in
// which a segment keeps it; a score is SortableBits().
using SortValue = std::variant<std::monostate, std::int64_t, std::string>;

struct SortKey {
  enum class Kind : std::uint8_t { kField, kScore, kId, kDoc };

  Kind kind = Kind::kField;
  bool descending = false;

  // The rest is for kField.
  const Field* field = nullptr;  // In the mapping that it was parsed against; null when that lacks the field.
  FieldType type = FieldType::kKeyword;
  bool takes_greatest = false;  // Of several values.
  bool missing_first = false;
  SortValue missing;          // What a document without a value has.
  bool has_stand_in = false;  // The request named that value.

  [[nodiscard]] bool is_text() const {
    return kind == Kind::kId || (kind == Kind::kField && type == FieldType::kKeyword);
  }
};

// Empty means the best score first. Ties come in the order of indexing.
using Sort = std::vector<SortKey>;

}  // namespace manx::search
