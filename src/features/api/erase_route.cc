#include "features/api/erase_route.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/json_reader.h"
#include "base/json_writer.h"
#include "base/key_column.h"
#include "base/text.h"
#include "features/api/countdown.h"

namespace manx::features {
namespace {

using KeyColumns = std::map<std::string, Column>;

Result<KeyColumns> ReadErasedKeys(const Buffer& body, const StoreConfig& config, const Limits& limits) {
  constexpr std::string_view kExample = R"(as in {"entities": {"userId": [7]}})";
  if (body.empty()) return InvalidArgument("send the keys to erase in the body, {}", kExample);
  MANX_ASSIGN(const Json root, ParseJson(body, limits.nesting_max));
  simdjson::dom::object members;
  simdjson::dom::object entities;
  if (root.get(members) != simdjson::SUCCESS || members["entities"].get(entities) != simdjson::SUCCESS ||
      entities.size() == 0) {
    return InvalidArgument("'entities' must name the keys to erase, {}", kExample);
  }
  // A field that was meant to narrow the erasure must not be ignored.
  for (const auto [name, value] : members) {
    if (name != "entities")
      return InvalidArgument("unknown field {}; an erasure takes only 'entities', and holds in every view",
                             Quote(name));
  }
  KeyColumns keys;
  for (const auto [name, values] : entities) {
    const auto alias = std::ranges::find(config.entities, name, &EntityName::name);
    auto column = ReadColumn(values, limits.rows_max);
    if (!column) return Within("the entity column " + Quote(name), column.error());
    if (column->size() == 0) return InvalidArgument("the entity column {} is empty", Quote(name));
    if (!keys.empty() && column->size() != keys.begin()->second.size())
      return InvalidArgument("the entity columns must have one length");
    if (!keys.emplace(alias == config.entities.end() ? std::string(name) : alias->key, std::move(*column)).second) {
      return InvalidArgument("the key {} is given twice", Quote(name));
    }
  }
  return keys;
}

bool HasAll(std::span<const Field> fields, const KeyColumns& keys) {
  return std::ranges::all_of(keys,
                             [&](const auto& key) { return std::ranges::count(fields, key.first, &Field::name) > 0; });
}

Result<Erasure> ErasureFor(std::span<const Field> fields, const KeyColumns& keys) {
  Erasure erasure;
  std::vector<Column> columns;
  for (const auto& [name, sent] : keys) {
    MANX_ASSIGN(auto converted, ConvertKeyColumn(sent, *std::ranges::find(fields, name, &Field::name)));
    columns.push_back(std::move(converted).value_or(sent));
    erasure.names.push_back(name);
  }
  std::vector<const Column*> parts;
  parts.reserve(columns.size());
  for (const Column& column : columns) parts.push_back(&column);
  for (std::size_t row = 0; row < columns.front().size(); ++row) {
    Buffer value;
    Erasure::PutValue(value, parts, row);
    erasure.values.emplace_back(value.view());
  }
  return erasure;
}

Status Erase(const net::ExchangePtr& exchange, const Catalog& catalog, const Limits& limits) {
  const auto keys = ReadErasedKeys(exchange->request().body, *catalog.config, limits);
  ReleaseJson();
  if (!keys) return Failure(keys.error());
  Buffer reply;
  JsonWriter json(reply);
  json.BeginObject()
      .Key("erased")
      .Int(static_cast<std::int64_t>(keys->begin()->second.size()))
      .Key("views")
      .BeginArray();
  bool any = false;
  for (const auto& plan : catalog.config->views) {
    if (!HasAll(plan->view.key, *keys)) continue;
    json.String(plan->view.name);
    any = true;
  }
  json.EndArray().EndObject();
  const std::vector<std::string> known_parts = catalog.config->KeyParts();
  for (const auto& [name, column] : *keys) {
    if (std::ranges::count(known_parts, name) == 0)
      return InvalidArgument("no view has {} in its key{}", Quote(name), Suggest(name, known_parts));
  }
  if (!any)
    return InvalidArgument("no view has all of these columns in its key; erase by each in a request of its own");

  std::vector<std::pair<Stream*, Erasure>> erasures;
  std::vector<std::string> handled;
  for (const auto& stream : catalog.streams) {
    const bool has_view = std::ranges::any_of(catalog.config->views, [&](const auto& plan) {
      return plan->view.stream == stream->config().name && HasAll(plan->view.key, *keys);
    });
    if (!has_view) continue;
    MANX_ASSIGN(Erasure erasure, ErasureFor(stream->config().fields, *keys));
    erasures.emplace_back(stream.get(), std::move(erasure));
    handled.push_back(stream->config().name);
  }
  exchange->EndPhase("parse");
  MANX_TRY(catalog.erase_elsewhere(erasures.front().second, handled));
  const auto answer = [exchange, body = std::string(reply.view())](const Status& outcome, bool /*any_succeeded*/) {
    exchange->EndPhase("store");
    if (outcome) return exchange->Reply({.body = Buffer(body)});
    exchange->Fail(Within("the erasure is not complete, and is safe to repeat", outcome.error()).value());
  };
  const auto countdown = std::make_shared<Countdown>(erasures.size(), answer);
  for (auto& [stream, erasure] : erasures)
    stream->Erase(std::move(erasure), [countdown](const Status& status) { countdown->Note(status); });
  return {};
}

}  // namespace

void AddEraseRoute(net::Router& router, std::function<std::shared_ptr<const Catalog>()> catalog, const Limits& limits,
                   WorkPool& pool) {
  router.SetErrorStyle("/features/entities", net::ErrorResponse);
  const auto handler = [catalog = std::move(catalog), limits, &pool](const net::ExchangePtr& exchange) {
    net::Offload(pool, exchange, [exchange, served = catalog(), limits] {
      if (const Status begun = Erase(exchange, *served, limits); !begun) exchange->Fail(begun.error());
    });
  };
  router.Add({"DELETE", "/features/entities", net::Scope::kWrite, handler});
}

}  // namespace manx::features
