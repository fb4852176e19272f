#include "events/read/cell_converter.h"

#include <algorithm>
#include <cmath>

#include "base/number.h"
#include "base/text.h"
#include "events/read/list_cell.h"
#include "events/read/text_decoder.h"
#include "events/read/written_number.h"

namespace manx::events {
namespace {

bool IsOneOf(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [text](std::string_view word) { return EqualsIgnoringCase(text, word); });
}

Failure NotA(std::string_view what, const Cell& cell) {
  const bool means_missing =
      cell.kind == Cell::Kind::kCsv && IsOneOf(cell.text, {"na", "n/a", "#n/a", "nan", "null", "none", "\\n", "-"});
  return InvalidArgument("{} is not {}{}", Quote(cell.text), what,
                         means_missing ? "; if it means no value, list it in the stream's null_values" : "");
}

Status AppendBool(const Cell& cell, Column& column) {
  const std::string_view text = Trim(cell.text);
  const bool yes = IsOneOf(text, {"true", "1", "t", "yes", "y", "1.0"});
  if (!yes && !IsOneOf(text, {"false", "0", "f", "no", "n", "0.0"})) return NotA("true or false", cell);
  column.AppendInt(yes ? 1 : 0);
  return {};
}

}  // namespace

CellConverter::CellConverter(const StreamConfig& stream, Survey& survey)
    : stream_(stream),
      survey_(survey),
      time_rules_(stream.time_rules),
      date_order_asked_(stream.time_rules.date_order != DateOrder::kUnknown) {}

// Whether a number that a program could have written means what it would mean to a program.
bool CellConverter::PointIsDecimal(const Cell& cell) const {
  if (cell.kind == Cell::Kind::kNumber || stream_.decimal == DecimalMark::kPoint) return true;
  if (stream_.decimal == DecimalMark::kComma) return false;
  return cell.text.size() < 5 || cell.text[cell.text.size() - 4] != '.' || !survey_.may_have_commas();
}

Status CellConverter::Append(const Cell& cell, std::size_t field, Column& column) {
  if (IsNull(cell)) {
    column.AppendNull();
    return {};
  }
  if (column.type() == ValueType::kString) return AppendText(cell, column);
  if (column.type() == ValueType::kInt) {
    if (const auto value = ParseNumber<std::int64_t>(cell.text)) {
      column.AppendInt(*value);
      return {};
    }
  } else if (column.type() == ValueType::kFloat && PointIsDecimal(cell)) {
    if (const auto value = ParseNumber<double>(cell.text); value && std::isfinite(*value)) {
      column.AppendFloat(*value);
      return {};
    }
  }
  return AppendUnusual(cell, field, column);
}

Status CellConverter::AppendText(const Cell& cell, Column& column) {
  if (cell.kind == Cell::Kind::kNested) return NotA("a single value", cell);
  if (cell.kind == Cell::Kind::kCsv && !IsUtf8(cell.text)) return NotA("valid UTF-8, as the rest of the text is", cell);
  // pandas writes NaN for a missing string.
  if (cell.kind == Cell::Kind::kNumber && cell.text == "NaN") return NotA("text; write null for no value", cell);
  column.AppendText(cell.text);
  return {};
}

Status CellConverter::AppendUnusual(const Cell& cell, std::size_t field, Column& column) {
  if (Trim(cell.text).empty()) {
    column.AppendNull();
    return {};
  }
  if (column.type() == ValueType::kBool) return AppendBool(cell, column);
  if (IsList(column.type())) return AppendList(cell, field, column);
  MANX_ASSIGN(const std::string plain, Respell(cell, field));
  if (column.type() == ValueType::kInt) {
    const auto value = PlainToInt(plain);
    if (!value) return InvalidArgument("{} {}", Quote(cell.text), value.error().message);
    column.AppendInt(*value);
  } else {
    const auto value = PlainToFloat(plain);
    if (!value) return InvalidArgument("{} {}", Quote(cell.text), value.error().message);
    column.AppendFloat(*value);
  }
  return {};
}

Status CellConverter::AppendList(const Cell& cell, std::size_t field, Column& column) {
  Column items(ItemOf(column.type()));
  const auto append = [&](const Cell& item) -> Status {
    if (items.type() == ValueType::kString && item.kind != Cell::Kind::kString) return NotA("text in quotes", item);
    MANX_TRY(Append(item, field, items));
    return items.has_nulls() ? InvalidArgument("an item of {} is empty", Quote(cell.text)) : Status();
  };
  MANX_TRY(ForEachItem(cell.text, append));
  column.AppendList(items);
  return {};
}

Result<std::string> CellConverter::Respell(const Cell& cell, std::size_t field) {
  using enum DecimalMark;
  if (cell.kind == Cell::Kind::kNumber) return std::string(cell.text);
  const NumberReadings readings = ReadWrittenNumber(cell.text);
  if (!readings.with_point && !readings.with_comma) return NotA("a number", cell);
  DecimalMark mark = stream_.decimal;
  if (mark == kUnknown && !readings.ambiguous()) mark = readings.with_point ? kPoint : kComma;
  if (mark == kUnknown) mark = survey_.MarkFor(field, cell.text.find('.') != std::string_view::npos ? kPoint : kComma);
  if (mark == kUnknown) {
    return InvalidArgument("{} is ambiguous: set the stream's decimal to point (it is then {}) or comma ({})",
                           Quote(cell.text), *readings.with_point, *readings.with_comma);
  }
  const auto& plain = mark == kPoint ? readings.with_point : readings.with_comma;
  if (!plain)
    return NotA(fmt::format("a number under the stream's decimal: {}", mark == kPoint ? "point" : "comma"), cell);
  return *plain;
}

Result<Time> CellConverter::ToTime(const Cell& cell) {
  // Only a date such as 3/4/24 or 03.04.2024 has a mark so early.
  const auto is_mark = [](char c) { return c == '/' || c == '.' || c == '-'; };
  if (!date_order_asked_ && cell.text.size() > 2 && (is_mark(cell.text[1]) || is_mark(cell.text[2]))) {
    time_rules_.date_order = survey_.date_order();
    date_order_asked_ = true;
  }
  return ParseTime(cell.text, time_rules_);
}

}  // namespace manx::events
