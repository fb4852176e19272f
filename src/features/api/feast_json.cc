#include "features/api/feast_json.h"

#include <array>
#include <optional>
#include <utility>

#include "base/int_lists.h"
#include "base/json_reader.h"
#include "base/json_writer.h"

namespace manx::features {
namespace {

// By CellStatus.
constexpr std::array<std::string_view, 5> kStatusJson{"", R"("PRESENT")", R"("NULL_VALUE")", R"("NOT_FOUND")",
                                                      R"("OUTSIDE_MAX_AGE")"};
constexpr std::size_t kUsualCellBytes = 64;

Status ReadFeatureNames(Json value, std::vector<std::string>& names) {
  simdjson::dom::array items;
  bool ok = value.get(items) == simdjson::SUCCESS;
  if (ok) {
    for (const Json item : items) {
      std::string_view name;
      ok = ok && item.get(name) == simdjson::SUCCESS;
      names.emplace_back(name);
    }
  }
  if (!ok) return InvalidArgument("'features' must be a list of strings such as \"view:feature\"");
  return {};
}

Status ReadEntities(Json value, IntLists& lifted, std::size_t rows_max, std::vector<EntityColumn>& entities) {
  simdjson::dom::object columns;
  if (value.get(columns) != simdjson::SUCCESS) {
    return InvalidArgument("'entities' must be an object that gives a list of values for each key");
  }
  for (const auto [name, values] : columns) {
    std::optional<Column> ids = values.is_array() ? lifted.Take(name) : std::nullopt;
    entities.push_back({std::string(name), ids ? std::move(*ids) : ReadColumn(values, rows_max)});
  }
  return {};
}

// `count` times one item, with commas between.
Buffer Repeat(std::string_view item, std::size_t count) {
  Buffer items;
  JsonWriter writer(items);
  for (std::size_t i = 0; i < count; ++i) writer.Raw(item);
  return items;
}

Buffer Timestamps(std::span<const OnlineValues::Stamp> stamps) {
  Buffer items;
  JsonWriter writer(items);
  for (const OnlineValues::Stamp& stamp : stamps) writer.String(FormatTime(stamp.time));
  return items;
}

void WriteResult(JsonWriter& writer, const Column& column, std::span<const OnlineValues::Stamp> stamps,
                 std::string_view all_present, std::string_view timestamps) {
  writer.BeginObject().Key("values").BeginArray();
  for (std::size_t row = 0; row < column.size(); ++row) writer.Cell(column, row);
  writer.EndArray().Key("statuses").BeginArray();
  if (column.has_nulls()) {
    for (std::size_t row = 0; row < column.size(); ++row) {
      const CellStatus status = column.IsNull(row) ? stamps[row].status_of_null : CellStatus::kPresent;
      writer.Raw(kStatusJson[static_cast<std::size_t>(status)]);
    }
  } else {
    writer.Raw(all_present);
  }
  writer.EndArray().Key("event_timestamps").BeginArray().Raw(timestamps).EndArray().EndObject();
}

Result<OnlineRequest> ReadRequest(Json root, IntLists& lifted, const Limits& limits) {
  simdjson::dom::object fields;
  if (root.get(fields) != simdjson::SUCCESS) return InvalidArgument("the body must be a JSON object");
  OnlineRequest request;
  bool has_entities = false;
  for (const auto [name, value] : fields) {
    if (value.is_null()) continue;
    if (name == "features") {
      MANX_TRY(ReadFeatureNames(value, request.query.features));
    } else if (name == "entities") {
      has_entities = true;
      MANX_TRY(ReadEntities(value, lifted, limits.rows_max, request.query.entities));
    } else if (name == "feature_service") {
      std::string_view service;
      if (value.get(service) != simdjson::SUCCESS) return InvalidArgument("'feature_service' must be a string");
      request.query.feature_service = service;
    } else if (name == "include_feature_view_version_metadata") {
      request.takes_empty_lists = false;
    } else if (name == "full_feature_names" && value.get(request.full_feature_names) != simdjson::SUCCESS) {
      return InvalidArgument("'full_feature_names' must be true or false");
    }
  }
  if (!has_entities) return InvalidArgument("'entities' is required");
  return request;
}

}  // namespace

Result<OnlineRequest> ParseOnlineRequest(const Buffer& body, const Limits& limits) {
  IntLists lifted(body, "entities", limits.rows_max);
  MANX_ASSIGN(const Json root, ParseJson(lifted.rest(), limits.nesting_max));
  Result<OnlineRequest> request = ReadRequest(root, lifted, limits);
  ReleaseJson();
  return request;
}

void MakeEmptyListsNull(OnlineValues& values) {
  for (Column& column : values.columns) {
    if (!IsList(column.type())) continue;
    Column lists(column.type());
    for (std::size_t row = 0; row < column.size(); ++row) {
      column.Text(row).empty() ? lists.AppendNull() : lists.AppendFrom(column, row);
    }
    column = std::move(lists);
  }
}

Buffer WriteOnlineReply(const Selection& selection, std::span<const std::string> names, const OnlineValues& values) {
  // All the columns of a view share their timestamps, and most share their statuses.
  const Buffer all_present = Repeat(kStatusJson[1], selection.row_count);
  const Buffer epoch = Repeat(R"("1970-01-01T00:00:00Z")", selection.row_count);
  std::vector<Buffer> timestamps;
  timestamps.reserve(values.stamps.size());
  for (const auto& stamps : values.stamps) timestamps.push_back(Timestamps(stamps));

  Buffer out;
  out.Prepare(names.size() * selection.row_count * kUsualCellBytes);
  JsonWriter writer(out);
  writer.BeginObject().Key("metadata").BeginObject().Key("feature_names").BeginArray();
  for (const std::string& name : names) writer.String(name);
  writer.EndArray().EndObject().Key("results").BeginArray();
  for (const Selection::KeyColumn& key : selection.keys)
    WriteResult(writer, *key.values, {}, all_present.view(), epoch.view());
  for (std::size_t i = 0; i < values.columns.size(); ++i) {
    const std::size_t view = selection.outputs[i].view;
    WriteResult(writer, values.columns[i], values.stamps[view], all_present.view(), timestamps[view].view());
  }
  writer.EndArray().EndObject();
  return out;
}

net::Response FeastError(int status, std::string_view message) {
  net::Response response{.status = status};
  JsonWriter writer(response.body);
  writer.BeginObject().Key("detail");
  if (status == 422) {
    writer.BeginArray().BeginObject().Key("type").String("value_error").Key("loc").Raw(R"(["body"])");
    writer.Key("msg").String(message).EndObject().EndArray();
  } else {
    writer.String(message);
  }
  writer.EndObject();
  return response;
}

net::Response FeastException(int status, std::string_view exception, std::string_view message) {
  Buffer inner;
  JsonWriter writer(inner);
  writer.BeginObject().Key("module").String("feast.errors").Key("class").String(exception);
  writer.Key("message").String(message).EndObject();
  net::Response response{.status = status};
  JsonWriter(response.body).String(inner.view());
  return response;
}

}  // namespace manx::features
