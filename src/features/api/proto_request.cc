#include "features/api/proto_request.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <utility>

#include "events/read/text_decoder.h"
#include "features/api/proto_fields.h"
#include "net/grpc/fields.h"

namespace manx::features {
namespace {

using net::grpc::BytesTag;
using net::grpc::DoubleTag;
using net::grpc::FieldReader;
using net::grpc::FloatTag;
using net::grpc::VarintTag;

// An empty name takes two bytes to send and far more to hold.
constexpr std::size_t kEntityColumnsMax = 1024;

// One Value. Any list, map or set has a list's type.
struct ProtoCell {
  std::optional<ValueType> type;
  std::int64_t integer = 0;
  double real = 0;
  std::string_view text;
};

Status ReadValue(std::string_view message, ProtoCell& cell) {
  FieldReader fields(message);
  while (fields.Next()) {
    const std::uint64_t number = fields.number();
    switch (fields.tag()) {
      case VarintTag(proto::kInt64):
      case VarintTag(proto::kUnixSeconds):
        cell = {ValueType::kInt, static_cast<std::int64_t>(number)};
        break;
      case VarintTag(proto::kInt32):
        cell = {ValueType::kInt, static_cast<std::int32_t>(number)};
        break;
      case VarintTag(proto::kBool):
        cell = {ValueType::kBool, number != 0};
        break;
      case DoubleTag(proto::kDouble):
        cell = {.type = ValueType::kFloat, .real = std::bit_cast<double>(number)};
        break;
      case FloatTag(proto::kFloat):
        cell = {.type = ValueType::kFloat, .real = std::bit_cast<float>(static_cast<std::uint32_t>(number))};
        break;
      case BytesTag(proto::kBytes):
      case BytesTag(proto::kString):
        cell = {.type = ValueType::kString, .text = fields.bytes()};
        break;
      case VarintTag(proto::kNull):
        cell = {};
        break;
      default:
        cell = {ValueType::kStringList};
    }
  }
  if (std::isnan(cell.real)) cell = {};
  return fields.Finish();
}

std::string Spell(const Column& column, std::size_t row) {
  if (column.type() == ValueType::kFloat) return fmt::format("{}", column.floats()[row]);
  if (column.type() == ValueType::kBool) return column.ints()[row] != 0 ? "true" : "false";
  return std::to_string(column.ints()[row]);
}

void AppendSpelled(const Column& from, Column& text) {
  for (std::size_t row = 0; row < from.size(); ++row) {
    from.IsNull(row) ? text.AppendNull() : text.AppendText(Spell(from, row));
  }
}

// Values of mixed types become text, from which the key's type reads each of them exactly.
void Append(const ProtoCell& cell, Column& column) {
  if (!cell.type) return column.AppendNull();
  if (cell.type != column.type()) {
    if (column.size() == 0) {
      column = Column(*cell.type);
    } else if (column.type() == ValueType::kString) {
      Column number(*cell.type);
      Append(cell, number);
      return AppendSpelled(number, column);
    } else {
      AppendSpelled(std::exchange(column, Column(ValueType::kString)), column);
      return Append(cell, column);
    }
  }
  if (cell.type == ValueType::kString) return column.AppendText(cell.text);
  cell.type == ValueType::kFloat ? column.AppendFloat(cell.real) : column.AppendInt(cell.integer);
}

Result<Column> ReadKeys(std::string_view repeated_value, std::size_t rows_max) {
  Column column(ValueType::kInt);
  FieldReader fields(repeated_value);
  while (fields.Next()) {
    if (fields.tag() != BytesTag(proto::kItems)) continue;
    if (column.size() == rows_max) {
      return Fail(ErrorCode::kTooLarge, "it has more than {} rows (limits.rows_max); send fewer at a time", rows_max);
    }
    ProtoCell cell;
    MANX_TRY(ReadValue(fields.bytes(), cell));
    if (cell.type == ValueType::kStringList) {
      return InvalidArgument("item {} is not a number, string or bool", column.size());
    }
    if (!cell.text.empty() && !events::IsUtf8(cell.text))
      return InvalidArgument("item {} is not UTF-8 text", column.size());
    Append(cell, column);
  }
  MANX_TRY(fields.Finish());
  return column;
}

Status ReadEntity(std::string_view entry, std::size_t rows_max, std::vector<EntityColumn>& entities) {
  std::string_view name;
  std::string_view values;
  FieldReader fields(entry);
  while (fields.Next()) {
    if (fields.tag() == BytesTag(proto::kEntryKey)) name = fields.bytes();
    if (fields.tag() == BytesTag(proto::kEntryValue)) values = fields.bytes();
  }
  MANX_TRY(fields.Finish());
  entities.push_back({std::string(name), ReadKeys(values, rows_max)});
  // In a map, the last entry of a name counts.
  const auto first = std::ranges::find(entities, name, &EntityColumn::name);
  if (first + 1 != entities.end()) entities.erase(first);
  return {};
}

Status ReadFeatureList(std::string_view list, std::vector<std::string>& names) {
  FieldReader fields(list);
  while (fields.Next()) {
    if (fields.tag() != BytesTag(proto::kItems)) continue;
    if (names.size() == kFeaturesPerReadMax) {
      return Fail(ErrorCode::kTooLarge, "one request reads at most {} features", kFeaturesPerReadMax);
    }
    names.emplace_back(fields.bytes());
  }
  return fields.Finish();
}

}  // namespace

Result<ProtoRequest> ParseProtoRequest(std::string_view message, const Limits& limits) {
  ProtoRequest request;
  FeatureQuery& query = request.query;
  std::size_t entity_count = 0;
  FieldReader fields(message);
  while (fields.Next()) {
    switch (fields.tag()) {
      case BytesTag(proto::kFeatureService):
        query.features.clear();
        query.feature_service = fields.bytes();
        break;
      case BytesTag(proto::kFeatures):
        query.feature_service.clear();
        MANX_TRY(ReadFeatureList(fields.bytes(), query.features));
        break;
      case BytesTag(proto::kEntities):
        if (++entity_count > kEntityColumnsMax) {
          return Fail(ErrorCode::kTooLarge, "one request has at most {} entity columns", kEntityColumnsMax);
        }
        MANX_TRY(ReadEntity(fields.bytes(), limits.rows_max, query.entities));
        break;
      case VarintTag(proto::kFullFeatureNames):
        request.full_feature_names = fields.number() != 0;
        break;
      default:
        break;
    }
  }
  MANX_TRY(fields.Finish());
  return request;
}

}  // namespace manx::features
