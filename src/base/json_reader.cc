#include "base/json_reader.h"

#include <cmath>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/text.h"

namespace manx {
namespace {

using JsonType = simdjson::dom::element_type;

// A parser holds about 14 bytes for each byte of text that it has room for.
constexpr std::size_t kKeptTextBytesMax = std::size_t{1} << 20;
constexpr std::int64_t kExactIntMax = std::int64_t{1} << 53;

static_assert(Buffer::kPadding >= simdjson::SIMDJSON_PADDING);

simdjson::dom::parser& ThreadParser() {
  thread_local simdjson::dom::parser parser;
  return parser;
}

Failure Explain(simdjson::error_code error, std::size_t nesting_max) {
  switch (error) {
    case simdjson::DEPTH_ERROR:
      return InvalidArgument("the JSON is nested more than {} deep", nesting_max);
    case simdjson::EMPTY:
      return InvalidArgument("expected JSON, but there is nothing");
    case simdjson::UTF8_ERROR:
      return InvalidArgument("the JSON is not valid UTF-8");
    case simdjson::NUMBER_ERROR:
      return InvalidArgument("invalid JSON: a number is malformed or too large; send long ids as strings");
    case simdjson::MEMALLOC:
      return Fail(ErrorCode::kOverloaded, "there is no memory left to read the JSON");
    case simdjson::CAPACITY:
      return Fail(ErrorCode::kTooLarge, "the JSON is larger than 4 GiB");
    default:
      return InvalidArgument("invalid JSON: {}", simdjson::error_message(error));
  }
}

// `values` is a range of Json.
template <typename Values>
Result<ValueType> NarrowestType(const Values& values) {
  bool has_int = false;
  bool has_long_int = false;
  bool has_float = false;
  bool floats_are_whole = true;
  bool has_text = false;
  std::size_t row = 0;
  for (const Json value : values) {
    switch (value.type()) {
      case JsonType::ARRAY:
      case JsonType::OBJECT:
        return InvalidArgument("item {} is a list or an object; expected a number, string, bool or null", row);
      case JsonType::INT64: {
        const std::int64_t number = value.get_int64().value_unsafe();
        has_int = true;
        has_long_int |= number > kExactIntMax || number < -kExactIntMax;
        break;
      }
      case JsonType::DOUBLE: {
        const double number = value.get_double().value_unsafe();
        has_float = true;
        floats_are_whole &= number == std::trunc(number) && std::abs(number) < static_cast<double>(kExactIntMax);
        break;
      }
      case JsonType::UINT64:
      case JsonType::STRING:
        has_text = true;
        break;
      default:
        break;
    }
    ++row;
  }
  if (has_text) return ValueType::kString;
  if (has_float && !(has_long_int && floats_are_whole)) return ValueType::kFloat;
  return has_int ? ValueType::kInt : ValueType::kBool;
}

double AsDouble(Json value) {
  return value.is_bool() ? static_cast<double>(value.get_bool().value_unsafe()) : value.get_double().value_unsafe();
}

template <typename Values>
Result<Column> ReadMixed(const Values& values) {
  MANX_ASSIGN(const ValueType type, NarrowestType(values));
  Column column(type);
  for (const Json value : values) {
    if (value.is_null()) {
      column.AppendNull();
    } else if (value.is_string()) {
      column.AppendText(value.get_string().value_unsafe());
    } else if (type == ValueType::kString) {
      column.AppendText(simdjson::minify(value));
    } else if (type == ValueType::kFloat) {
      column.AppendFloat(AsDouble(value));
    } else {
      column.AppendInt(value.is_int64() ? value.get_int64().value_unsafe()
                                        : static_cast<std::int64_t>(AsDouble(value)));
    }
  }
  return column;
}

// The tape's own count stops at this value.
constexpr std::size_t kCountedRowsMax = 0xFFFFFF;

std::size_t CountRows(simdjson::dom::array array) {
  if (array.size() < kCountedRowsMax) return array.size();
  std::size_t rows = 0;
  for ([[maybe_unused]] const Json value : array) ++rows;
  return rows;
}

}  // namespace

Status ReadMembers(simdjson::dom::object object, std::span<const std::string> names,
                   std::span<std::optional<Json>* const> slots) {
  for (const auto [name, value] : object) {
    const auto known = std::ranges::find(names, name);
    if (known == names.end()) return InvalidArgument("unknown field {}{}", Quote(name), Suggest(name, names));
    std::optional<Json>& slot = *slots[static_cast<std::size_t>(known - names.begin())];
    if (slot) return InvalidArgument("{} is given twice", Quote(name));
    if (!value.is_null()) slot = value;
  }
  return {};
}

void ReleaseJson() {
  if (ThreadParser().capacity() > kKeptTextBytesMax) ThreadParser() = simdjson::dom::parser();
}

Result<Json> ParseJson(const Buffer& text, std::size_t nesting_max) {
  std::string_view bytes = text.view();
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  if (bytes.empty()) return Explain(simdjson::EMPTY, nesting_max);

  ReleaseJson();
  simdjson::dom::parser& parser = ThreadParser();
  // simdjson counts the document itself as a level.
  if (parser.max_depth() != nesting_max + 1) {
    if (const auto error = parser.allocate(bytes.size(), nesting_max + 1)) return Explain(error, nesting_max);
  }
  Json root;
  if (const auto error = parser.parse(bytes.data(), bytes.size(), /*realloc_if_needed=*/false).get(root)) {
    ReleaseJson();
    return Explain(error, nesting_max);
  }
  return root;
}

Result<Column> ReadColumn(Json values, std::size_t rows_max) {
  simdjson::dom::array array;
  if (values.get(array) != simdjson::SUCCESS) return ReadMixed(std::span(&values, 1));
  const std::size_t rows = CountRows(array);
  if (rows > rows_max) {
    return Fail(ErrorCode::kTooLarge, "{} rows are more than the limit of {}; send fewer at a time", rows, rows_max);
  }

  // Nearly every column is one of int ids, which needs only this pass.
  std::vector<std::int64_t> ints(rows);
  auto item = array.begin();
  for (std::int64_t& slot : ints) {
    const Json value = *item;
    if (value.type() != JsonType::INT64) return ReadMixed(array);
    slot = value.get_int64().value_unsafe();
    ++item;
  }
  return Column(std::move(ints));
}

}  // namespace manx
