// Reads a block of rows from typed columns. Text and long ints are compared here, where they are still exact, so that
// all later steps need only doubles. Results are as in op.h.
#pragma once

#include <cstddef>
#include <limits>
#include <string>
#include <vector>

#include "base/column.h"
#include "base/result.h"
#include "expr/op.h"

namespace manx::expr {

inline constexpr double kNull = std::numeric_limits<double>::quiet_NaN();

inline bool IsText(const Column& column) { return column.type() == ValueType::kString; }

// Holds every int64 and every double without rounding.
using ExactNumber = long double;
static_assert(std::numeric_limits<ExactNumber>::digits >= 64);

ExactNumber ExactAt(const Column& column, std::size_t row);

// The constants of an `in` list, sorted. One of the two is empty.
struct ValueSet {
  std::vector<std::string> texts;
  std::vector<ExactNumber> numbers;
};

struct RowRange {
  std::size_t begin = 0;
  std::size_t count = 0;
};

// In each of these, a column of one row stands for every row, and text where a number is needed, or the reverse,
// gives null.
void LoadNumbers(const Column& column, RowRange rows, double* out);
void CompareColumns(Op comparison, const Column& a, const Column& b, RowRange rows, double* out);
void FindInSet(const Column& column, const ValueSet& set, RowRange rows, double* out);

// Unix microseconds. A value that is no time gives null, and the first such is described in the returned error.
Status LoadTimes(const Column& column, RowRange rows, double* out);

}  // namespace manx::expr
