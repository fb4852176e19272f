#include "features/api/inspect_routes.h"

#include <array>
#include <numeric>
#include <utility>

#include "base/json_reader.h"
#include "base/json_writer.h"
#include "features/one_entity.h"
#include "features/tiles/tile_values.h"

namespace manx::features {
namespace {

void WriteMinute(Minute minute, JsonWriter& json) {
  minute == kAllTime ? json.Null() : json.String(FormatTime(Time(std::chrono::minutes(minute))));
}

void WriteView(const Plan& plan, JsonWriter& json) {
  json.BeginObject().Key("name").String(plan.view.name).Key("stream");
  plan.view.is_pushed() ? json.Null() : json.String(plan.view.stream);
  json.Key("key").BeginArray();
  for (const Field& part : plan.view.key)
    json.BeginObject().Key("name").String(part.name).Key("type").String(TypeName(part.type)).EndObject();
  json.EndArray().Key("features").BeginArray();
  for (const Feature& feature : plan.features) {
    json.BeginObject().Key("name").String(feature.name).Key("type").String(TypeName(feature.type));
    json.Key("aggregate").String(plan.view.aggregates[feature.aggregate].name).Key("window_seconds");
    const Window& window = plan.windows[feature.window];
    (window.is_all() ? json.Null() : json.Int(window.length().count())).EndObject();
  }
  json.EndArray().EndObject();
}

Buffer DescribeViews(const Catalog& catalog) {
  Buffer body;
  JsonWriter json(body);
  json.BeginObject().Key("views").BeginArray();
  for (const auto& plan : catalog.config->views) WriteView(*plan, json);
  json.EndArray().EndObject();
  return body;
}

void WriteTiles(const Plan& plan, const TileValues& tiles, JsonWriter& json) {
  json.BeginArray();
  for (std::size_t tile = tiles.spans.size(); tile-- > 0;) {
    WriteMinute(tiles.spans[tile].start, json.BeginObject().Key("start"));
    WriteMinute(tiles.spans[tile].end, json.Key("end"));
    json.Key("values").BeginObject();
    for (std::size_t i = 0; i < tiles.aggregates.size(); ++i)
      json.Key(plan.view.aggregates[tiles.aggregates[i]].name).Cell(tiles.columns[i], tile);
    json.EndObject().EndObject();
  }
  json.EndArray();
}

Result<Buffer> ShowEntity(const Catalog& catalog, const Buffer& request, Time now, const Limits& limits) {
  const auto misshapen = [] { return InvalidArgument(R"(expected {{"view": "NAME", "entity": {{"KEY": VALUE}}}})"); };
  MANX_ASSIGN(const Json root, ParseJson(request, limits.nesting_max));
  if (!root.is_object()) return misshapen();
  std::optional<Json> name;
  std::optional<Json> entity;
  static const std::array<std::string, 2> kNames{"view", "entity"};
  MANX_TRY(ReadMembers(root.get_object().value_unsafe(), kNames, std::array{&name, &entity}));
  if (!name || !name->is_string() || !entity || !entity->is_object()) return misshapen();
  MANX_ASSIGN(const View* view, catalog.FindView(name->get_string().value_unsafe()));

  const Plan& plan = view->plan();
  std::vector<std::size_t> features(plan.features.size());
  std::iota(features.begin(), features.end(), 0);
  const auto find = [&](std::string_view key) -> std::optional<Column> {
    Json value;
    if ((*entity)[key].get(value) != simdjson::SUCCESS || value.is_array()) return std::nullopt;
    Result<Column> column = ReadColumn(value, 1);
    return column ? std::optional(std::move(*column)) : std::nullopt;
  };
  MANX_ASSIGN(const auto reading, ReadEntity(catalog, *view, features, find, now, Blocking::kAllowed));

  Buffer body;
  JsonWriter json(body);
  json.BeginObject().Key("now").String(FormatTime(now)).Key("newest_event");
  const std::optional<Time> newest = reading->NewestEvent(0);
  (newest ? json.String(FormatTime(*newest)) : json.Null()).Key("features").BeginObject();
  const std::vector<Column> values = reading->Exact(features);
  for (const std::size_t feature : features) json.Key(plan.features[feature].name).Cell(values[feature], 0);
  WriteTiles(reading->stored_plan(), TileValues::Of(reading->stored_plan(), reading->EntityAt(0), now),
             json.EndObject().Key("tiles"));
  json.EndObject();
  return body;
}

}  // namespace

void AddInspectRoutes(net::Router& router, const std::function<std::shared_ptr<const Catalog>()>& catalog,
                      const Clock& clock, const Limits& limits, WorkPool& pool) {
  const auto add = [&](const char* method, const char* path, auto answer) {
    router.SetErrorStyle(path, net::ErrorResponse);
    router.Add({method, path, net::Scope::kRead, [=, &pool](const net::ExchangePtr& exchange) {
                  net::Offload(pool, exchange, [exchange, answer, served = catalog()] {
                    Result<Buffer> body = answer(*served, exchange->request());
                    ReleaseJson();
                    const net::Pairs headers = net::StaleMark(served->IsStale(exchange->request().started));
                    body ? exchange->Reply({.body = std::move(*body), .headers = headers})
                         : exchange->Fail(body.error());
                  });
                }});
  };
  add("GET", "/features/views", [](const Catalog& served, const net::Request&) { return DescribeViews(served); });
  add("POST", "/features/tiles", [&clock, limits](const Catalog& served, const net::Request& request) {
    return ShowEntity(served, request.body, clock.Now(), limits);
  });
}

}  // namespace manx::features
