#include "experiments/sticky/sticky_routes.h"

#include <array>
#include <functional>
#include <utility>

#include "base/json_reader.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "experiments/known_parameters.h"
#include "experiments/sticky/sticky_import.h"

namespace manx::experiments {
namespace {

using Answer = std::function<Result<net::Response>(StickyBackend&, const net::Request&)>;

Result<net::Response> Import(const Limits& limits, StickyBackend& store, const net::Request& request) {
  const auto changes = ReadStickyImport(request.body.view(), limits.nesting_max);
  ReleaseJson();
  if (!changes) return Failure(changes.error());
  MANX_TRY(store.Write(*changes));
  std::int64_t assignments = 0;
  for (const StickyChange& change : *changes) assignments += std::ssize(change.assignments);
  net::Response response;
  JsonWriter json(response.body);
  json.BeginObject().Key("documents").Int(std::ssize(*changes)).Key("assignments").Int(assignments).EndObject();
  return response;
}

Result<net::Response> Show(StickyBackend& store, const net::Request& request) {
  const std::string_view attribute = request.Parameter("attribute");
  const std::string_view value = request.Parameter("value");
  MANX_ASSIGN(const auto document, store.Read(attribute, value));
  if (!document) return Fail(ErrorCode::kNotFound, "{} has no sticky assignments", Quote(UnitKey(attribute, value)));
  net::Response response;
  JsonWriter json(response.body);
  json.BeginObject().Key("attributeName").String(attribute).Key("attributeValue").String(value);
  json.Key("assignments").BeginObject();
  for (const auto& [key, variation] : *document) json.Key(key).String(variation);
  json.EndObject().EndObject();
  return response;
}

// Answers with what the unit had.
Result<net::Response> Forget(StickyBackend& store, const net::Request& request) {
  MANX_ASSIGN(net::Response response, Show(store, request));
  const std::array changes{StickyChange{.unit = UnitKey(request.Parameter("attribute"), request.Parameter("value"))}};
  MANX_TRY(store.Write(changes));
  return response;
}

}  // namespace

void AddStickyRoutes(net::Router& router, StickyBackend* store, WorkPool& pool, const Limits& limits) {
  const auto add = [&](std::string method, std::string_view path, Answer answer) {
    auto handler = [store, &pool, answer = std::move(answer)](const net::ExchangePtr& exchange) {
      if (store == nullptr) {
        return exchange->Fail(
            {ErrorCode::kConflict, "sticky bucketing is off; set experiments.sticky_bucketing to true, and restart"});
      }
      if (const Status known = CheckQuery(exchange->request(), {}); !known) return exchange->Fail(known.error());
      net::Offload(pool, exchange, [store, answer, exchange] {
        Result<net::Response> response = answer(*store, exchange->request());
        response ? exchange->Reply(std::move(*response)) : exchange->Fail(response.error());
      });
    };
    router.Add({.method = std::move(method),
                .pattern = fmt::format("/experiments/admin/sticky{}", path),
                .scope = net::Scope::kAdmin,
                .handler = std::move(handler)});
  };
  add("POST", "", std::bind_front(Import, std::cref(limits)));
  add("GET", "/{attribute}/{value...}", Show);
  add("DELETE", "/{attribute}/{value...}", Forget);
}

}  // namespace manx::experiments
