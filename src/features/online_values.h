#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "features/selection.h"

namespace manx::features {

// The numbers are those of Feast's FieldStatus.
enum class CellStatus { kPresent = 1, kNullValue = 2, kNotFound = 3, kOutsideMaxAge = 4 };

// The exact values of a selection, with what Feast's protocols say about each.
struct OnlineValues {
  // Long strings and lists are kWouldBlock with Blocking::kNever, and over 256 MiB of them kTooLarge.
  static Result<OnlineValues> Read(const Selection& selection, Time now, Blocking blocking);
  // Roughly the work of reading and writing them, in cells.
  static std::size_t CostOf(const Selection& selection);

  // One entity of one view.
  struct Stamp {
    Time time;  // Of its newest event or pushed row; 1970 when it has had none.
    CellStatus status_of_null = CellStatus::kNotFound;
  };

  std::vector<Column> columns;             // Parallel to the selection's outputs.
  std::vector<std::vector<Stamp>> stamps;  // By the selection's view, then by row.
};

// The reply's column names, keys first. Two that are equal are kConflict.
Result<std::vector<std::string>> ColumnNames(const Selection& selection, bool full_feature_names);

}  // namespace manx::features
