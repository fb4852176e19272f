#include "base/key_column.h"

#include <cmath>
#include <cstdint>
#include <string>

#include "base/number.h"
#include "base/text.h"

namespace manx {
namespace {

// From here on a double may be the rounded form of a neighbouring int.
constexpr double kExactDoubleEnd = 0x1p53;

Status CheckPresent(const Column& sent, std::size_t row) {
  if (sent.IsNull(row)) return InvalidArgument("is null");
  if (sent.type() != ValueType::kString) return {};
  const std::size_t bytes = sent.Text(row).size();
  if (bytes == 0) return InvalidArgument("is empty");
  if (bytes > kKeyBytesMax) return InvalidArgument("has {} bytes; the limit is {}", bytes, kKeyBytesMax);
  return {};
}

std::optional<std::int64_t> AsInt(const Column& sent, std::size_t row) {
  if (sent.type() == ValueType::kInt) return sent.ints()[row];
  if (sent.type() == ValueType::kBool) return std::nullopt;
  if (sent.type() == ValueType::kFloat) {
    const double number = sent.floats()[row];
    if (number != std::trunc(number) || std::abs(number) >= kExactDoubleEnd) return std::nullopt;
    return static_cast<std::int64_t>(number);
  }
  return IntOfKey(sent.Text(row));
}

std::optional<std::int64_t> AsBool(const Column& sent, std::size_t row) {
  if (sent.type() == ValueType::kString) {
    if (EqualsIgnoringCase(sent.Text(row), "true")) return 1;
    if (EqualsIgnoringCase(sent.Text(row), "false")) return 0;
  }
  const auto number = AsInt(sent, row);
  return number == 0 || number == 1 ? number : std::nullopt;
}

std::optional<double> AsFloat(const Column& sent, std::size_t row) {
  if (sent.type() == ValueType::kBool) return std::nullopt;
  if (sent.type() == ValueType::kInt) {
    const double number = sent.Number(row);
    return std::abs(number) < kExactDoubleEnd ? std::optional(number) : std::nullopt;
  }
  const auto number = ParseNumber<double>(sent.Text(row));
  return number && std::isfinite(*number) ? number : std::nullopt;
}

// Returns false when the value has no faithful form in the type of `converted`.
bool AppendConverted(const Column& sent, std::size_t row, Column& converted) {
  if (converted.type() == ValueType::kFloat) {
    const auto number = AsFloat(sent, row);
    if (number) converted.AppendFloat(*number);
    return number.has_value();
  }
  const auto number = converted.type() == ValueType::kBool ? AsBool(sent, row) : AsInt(sent, row);
  if (!number) return false;
  if (converted.type() == ValueType::kString) {
    converted.AppendText(std::to_string(*number));
  } else {
    converted.AppendInt(*number);
  }
  return true;
}

std::string Spell(const Column& sent, std::size_t row) {
  if (sent.type() == ValueType::kString) return Quote(sent.Text(row));
  if (sent.type() == ValueType::kFloat) return fmt::format("{}", sent.floats()[row]);
  if (sent.type() == ValueType::kBool) return sent.ints()[row] != 0 ? "true" : "false";
  return std::to_string(sent.ints()[row]);
}

}  // namespace

Result<std::optional<Column>> ConvertKeyColumn(const Column& sent, const Field& key) {
  if (sent.has_nulls() || sent.type() == ValueType::kString) {
    for (std::size_t row = 0; row < sent.size(); ++row) {
      if (const Status present = CheckPresent(sent, row); !present) {
        return InvalidArgument("key {} at index {} {}", Quote(key.name), row, present.error().message);
      }
    }
  }
  if (sent.type() == key.type) return std::nullopt;

  Column converted(key.type);
  converted.Reserve(sent.size());
  for (std::size_t row = 0; row < sent.size(); ++row) {
    if (!AppendConverted(sent, row, converted)) {
      return InvalidArgument("key {} at index {} is {}, which is not exactly of the key's type, {}", Quote(key.name),
                             row, Spell(sent, row), TypeName(key.type));
    }
  }
  return converted;
}

Column ConvertKeysThatFit(const Column& sent, ValueType type, std::vector<std::size_t>& unfit) {
  static const Column kStandIn(std::vector<std::int64_t>{0});
  Column converted(type);
  converted.Reserve(sent.size());
  for (std::size_t row = 0; row < sent.size(); ++row) {
    const bool is_present = !sent.IsNull(row) && CheckPresent(sent, row);
    if (is_present && sent.type() == type) {
      converted.AppendFrom(sent, row);
    } else if (!is_present || !AppendConverted(sent, row, converted)) {
      unfit.push_back(row);
      AppendConverted(kStandIn, 0, converted);
    }
  }
  return converted;
}

std::optional<std::int64_t> IntOfKey(std::string_view text) {
  if (text.ends_with(".0")) text.remove_suffix(2);
  return ParseNumber<std::int64_t>(text);
}

}  // namespace manx
