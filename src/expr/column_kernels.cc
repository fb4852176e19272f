#include "expr/column_kernels.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/time_parser.h"
#include "expr/kernels.h"

namespace manx::expr {
namespace {

// Row `row & RowMask(column)` is the right one whether or not the column has only one.
std::size_t RowMask(const Column& column) { return column.size() == 1 ? 0 : ~std::size_t{0}; }

void MarkNulls(const Column& column, RowRange rows, double* out) {
  if (!column.has_nulls()) return;
  // Adding, unlike testing, costs the same wherever the nulls are.
  static constexpr std::array<double, 2> kAddends{0, kNull};
  const std::size_t mask = RowMask(column);
  for (std::size_t i = 0; i < rows.count; ++i) out[i] += kAddends[column.IsNull((rows.begin + i) & mask) ? 1 : 0];
}

template <typename ValueAt>
void MapRows(const Column& column, RowRange rows, double* out, ValueAt value_at) {
  if (column.size() == 1) {
    std::fill_n(out, rows.count, static_cast<double>(value_at(0)));
  } else {
    for (std::size_t i = 0; i < rows.count; ++i) out[i] = static_cast<double>(value_at(rows.begin + i));
  }
}

template <typename Value>
bool Holds(Op comparison, const Value& a, const Value& b) {
  if (comparison == Op::kEqual) return a == b;
  if (comparison == Op::kNotEqual) return a != b;
  return comparison == Op::kLess ? a < b : a <= b;
}

template <typename Read>
void CompareRows(Op comparison, const Column& a, const Column& b, RowRange rows, double* out, Read read) {
  const std::size_t a_mask = RowMask(a);
  const std::size_t b_mask = RowMask(b);
  for (std::size_t i = 0; i < rows.count; ++i) {
    const std::size_t row = rows.begin + i;
    out[i] = static_cast<double>(Holds(comparison, read(a, row & a_mask), read(b, row & b_mask)));
  }
}

// The usual `where`. Which rows match cannot be predicted, so their lengths and first eight bytes are compared
// without a branch.
void MatchText(const Column& column, std::string_view wanted, bool negate, RowRange rows, double* out) {
  constexpr std::size_t kWordBytes = sizeof(std::uint64_t);
  std::uint64_t prefix = 0;
  std::uint64_t prefix_mask = 0;
  std::memcpy(&prefix, wanted.data(), std::min(wanted.size(), kWordBytes));
  std::memset(&prefix_mask, 0xFF, std::min(wanted.size(), kWordBytes));
  const std::array<double, 2> answers{negate ? 1.0 : 0.0, negate ? 0.0 : 1.0};
  const std::string_view last = column.Text(column.size() - 1);
  const char* const text_end = last.data() + last.size();

  MapRows(column, rows, out, [&](std::size_t row) {
    const std::string_view text = column.Text(row);
    if (static_cast<std::size_t>(text_end - text.data()) < kWordBytes) return answers[text == wanted ? 1 : 0];
    std::uint64_t word = 0;
    std::memcpy(&word, text.data(), kWordBytes);
    const std::uint64_t difference = ((word & prefix_mask) ^ prefix) | (text.size() ^ wanted.size());
    if (wanted.size() <= kWordBytes) return answers[static_cast<std::size_t>(difference == 0)];
    return answers[difference == 0 && text == wanted ? 1 : 0];
  });
}

Result<Time> TimeAt(const Column& column, std::size_t row) {
  if (column.type() == ValueType::kBool) return InvalidArgument("true and false are not times");
  if (IsText(column)) return ParseTime(column.Text(row));
  return column.type() == ValueType::kInt ? TimeFromNumber(column.ints()[row]) : TimeFromNumber(column.floats()[row]);
}

}  // namespace

ExactNumber ExactAt(const Column& column, std::size_t row) {
  if (column.type() != ValueType::kFloat) return static_cast<ExactNumber>(column.ints()[row]);
  // NaN has no order, and is very slow in this type.
  return column.IsNull(row) ? 0 : column.floats()[row];
}

void LoadNumbers(const Column& column, RowRange rows, double* out) {
  if (IsText(column)) {
    std::fill_n(out, rows.count, kNull);
  } else if (column.size() == 1) {
    std::fill_n(out, rows.count, std::isfinite(column.Number(0)) ? column.Number(0) : kNull);
  } else if (column.type() == ValueType::kFloat) {
    CopyFinite(column.floats().data() + rows.begin, rows.count, out);
  } else {
    ConvertInts(column.ints().data() + rows.begin, rows.count, out);
    MarkNulls(column, rows, out);
  }
}

void CompareColumns(Op comparison, const Column& a, const Column& b, RowRange rows, double* out) {
  if (IsText(a) != IsText(b)) {
    std::fill_n(out, rows.count, kNull);
    return;
  }
  const bool is_equality = comparison == Op::kEqual || comparison == Op::kNotEqual;
  if (IsText(a) && is_equality && (a.size() == 1 || b.size() == 1)) {
    const bool b_is_fixed = b.size() == 1;
    MatchText(b_is_fixed ? a : b, (b_is_fixed ? b : a).Text(0), comparison == Op::kNotEqual, rows, out);
  } else if (IsText(a)) {
    CompareRows(comparison, a, b, rows, out, [](const Column& column, std::size_t row) { return column.Text(row); });
  } else if (a.type() != ValueType::kFloat && b.type() != ValueType::kFloat) {
    CompareRows(comparison, a, b, rows, out, [](const Column& column, std::size_t row) { return column.ints()[row]; });
  } else {
    CompareRows(comparison, a, b, rows, out, ExactAt);
  }
  MarkNulls(a, rows, out);
  MarkNulls(b, rows, out);
}

void FindInSet(const Column& column, const ValueSet& set, RowRange rows, double* out) {
  if (IsText(column) == set.texts.empty()) {
    std::fill_n(out, rows.count, kNull);
    return;
  }
  MapRows(column, rows, out, [&](std::size_t row) {
    return IsText(column) ? std::binary_search(set.texts.begin(), set.texts.end(), column.Text(row))
                          : std::binary_search(set.numbers.begin(), set.numbers.end(), ExactAt(column, row));
  });
  MarkNulls(column, rows, out);
}

Status LoadTimes(const Column& column, RowRange rows, double* out) {
  Status status;
  MapRows(column, rows, out, [&](std::size_t row) {
    if (column.IsNull(row)) return kNull;
    const Result<Time> time = TimeAt(column, row);
    if (time) return static_cast<double>(Micros(*time));
    if (status && column.size() == 1) status = Failure(time.error());
    if (status) status = Within(fmt::format("index {}", row), time.error());
    return kNull;
  });
  return status;
}

}  // namespace manx::expr
