#include "search/api/alias_routes.h"

#include <algorithm>
#include <utility>

#include "search/api/write_routes.h"
#include "search/dsl/reading.h"
#include "search/fault.h"
#include "search/index/names.h"
#include "search/name_pattern.h"

namespace manx::search {
namespace {

using Kind = AliasAction::Kind;

constexpr std::size_t kAliasActionsMax = 1000;

bool AnyFits(std::string_view patterns, std::string_view alias) {
  return std::ranges::any_of(SplitList(patterns),
                             [&](std::string_view pattern) { return pattern == "_all" || NameFits(pattern, alias); });
}

// With `named`, the URL or a key has named the index and the alias already.
Status ReadAction(Json body, std::string_view name, bool named, AliasAction& action) {
  MANX_ASSIGN(const dsl::JsonObject members, dsl::ObjectOf(body, name));
  for (const auto [key, value] : members) {
    if (!named && (key == "index" || key == "indices")) {
      MANX_ASSIGN(const auto names, dsl::TextsOf(value, key));
      for (const std::string& index : names) action.indexes.append(action.indexes.empty() ? "" : ",").append(index);
    } else if (!named && action.kind != Kind::kRemoveIndex && (key == "alias" || key == "aliases")) {
      MANX_ASSIGN(const auto names, dsl::TextsOf(value, key));
      action.aliases.insert(action.aliases.end(), names.begin(), names.end());
    } else if (key == "is_write_index" && action.kind == Kind::kAdd) {
      MANX_ASSIGN(action.is_write_index, dsl::BoolOf(value, key));
    } else if (key == "must_exist" && action.kind == Kind::kRemove) {
      MANX_ASSIGN(action.must_exist, dsl::BoolOf(value, key));
    } else {
      return dsl::Unsupported(name, key);
    }
  }
  if (!named && action.indexes.empty()) return dsl::Lacks(name, "index");
  if (action.kind != Kind::kRemoveIndex && action.aliases.empty()) return dsl::Lacks(name, "alias");
  return {};
}

Status ChangeAliases(const WriteContext& context, const net::ExchangePtr& exchange) {
  MANX_ASSIGN(const Json root, ParseBody(exchange->request().body, context.limits));
  MANX_ASSIGN(const dsl::JsonMember list, dsl::OnlyMemberOf(root, "aliases"));
  if (list.key != "actions") return dsl::Unsupported("aliases", list.key);
  std::vector<AliasAction> actions;
  MANX_TRY(dsl::ForEachItem(list.value, [&](Json item) -> Status {
    if (actions.size() == kAliasActionsMax)
      return Refuse(kIllegalArgument, "there may be {} [actions]", kAliasActionsMax);
    MANX_ASSIGN(const dsl::JsonMember member, dsl::OnlyMemberOf(item, "actions"));
    if (member.key != "add" && member.key != "remove" && member.key != "remove_index") {
      return dsl::Unsupported("actions", member.key);
    }
    actions.push_back({member.key == "add" ? Kind::kAdd : member.key == "remove" ? Kind::kRemove : Kind::kRemoveIndex});
    return ReadAction(member.value, member.key, false, actions.back());
  }));
  if (actions.empty()) return Refuse(kIllegalArgument, "No action specified");
  MANX_TRY(context.catalog.ChangeAliases(actions));
  return Acknowledge(*exchange);
}

Status ChangeOneAlias(const WriteContext& context, const net::ExchangePtr& exchange) {
  const net::Request& request = exchange->request();
  AliasAction action{Kind::kAdd, std::string(request.Parameter("index")), {std::string(request.Parameter("name"))}};
  if (request.method == "DELETE") {
    const std::vector<std::string_view> patterns = SplitList(request.Parameter("name"));
    action.kind = Kind::kRemove;
    action.aliases.assign(patterns.begin(), patterns.end());
  } else if (!request.body.empty()) {
    MANX_ASSIGN(const Json root, ParseBody(request.body, context.limits));
    MANX_TRY(ReadAction(root, "alias", true, action));
  }
  MANX_TRY(context.catalog.ChangeAliases({&action, 1}));
  return Acknowledge(*exchange);
}

Status GetAliases(const WriteContext& context, const net::ExchangePtr& exchange) {
  const net::Request& request = exchange->request();
  const std::string_view patterns = request.Parameter("name");
  const auto directory = context.catalog.directory();
  MANX_ASSIGN(auto indexes, IndexesOf(*directory, request));
  const auto has_alias = [&](const IndexPtr& index, std::string_view wanted) {
    return std::ranges::any_of(directory->aliases, [&](const auto& alias) {
      return alias.second.contains(index->name()) && AnyFits(wanted, alias.first);
    });
  };
  for (const std::string_view pattern : SplitList(patterns)) {
    const bool may_be_empty = request.method == "GET" && (pattern == "_all" || pattern.find('*') != pattern.npos);
    if (may_be_empty ||
        std::ranges::any_of(indexes, [&](const IndexPtr& index) { return has_alias(index, pattern); })) {
      continue;
    }
    return Refuse(kAliasesNotFound, "alias [{}] missing", pattern);
  }
  Buffer reply;
  JsonWriter out(reply);
  out.BeginObject();
  for (const IndexPtr& index : indexes) {
    if (!patterns.empty() && !has_alias(index, patterns)) continue;
    WriteAliases(*directory, index->name(), out.Key(index->name()).BeginObject().Key("aliases"),
                 patterns.empty() ? "*" : patterns);
    out.EndObject();
  }
  out.EndObject();
  ReplyJson(*exchange, std::move(reply));
  return {};
}

}  // namespace

Result<std::vector<AliasAction>> ReadAliases(const Json& aliases) {
  MANX_ASSIGN(const dsl::JsonObject members, dsl::ObjectOf(aliases, "aliases"));
  if (members.size() > kAliasActionsMax) return Refuse(kIllegalArgument, "there may be {} [aliases]", kAliasActionsMax);
  std::vector<AliasAction> actions;
  for (const auto [alias, options] : members) {
    actions.push_back({.aliases = {std::string(alias)}});
    MANX_TRY(ReadAction(options, "alias", true, actions.back()));
  }
  return actions;
}

void WriteAliases(const Directory& directory, const std::string& index, JsonWriter& out, std::string_view patterns) {
  out.BeginObject();
  for (const auto& [alias, members] : directory.aliases) {
    const auto member = members.find(index);
    if (member == members.end() || !AnyFits(patterns, alias)) continue;
    out.Key(alias).BeginObject();
    if (member->second) out.Key("is_write_index").Bool(*member->second);
    out.EndObject();
  }
  out.EndObject();
}

void AddAliasRoutes(net::Router& router, const WriteContext& context) {
  using net::Scope;
  const std::vector<std::string_view> one{"/{index}/_alias/{name}", "/{index}/_aliases/{name}"};
  const auto add = [&](WorkPool& pool, Endpoint endpoint, PooledHandler handler) {
    AddPooledEndpoint(router, context, pool, std::move(endpoint), handler);
  };
  add(context.writers, {{"POST"}, {"/_aliases"}, Scope::kWrite, {}, true}, ChangeAliases);
  add(context.writers, {{"PUT", "POST"}, one, Scope::kWrite, {}, true}, ChangeOneAlias);
  add(context.writers, {{"DELETE"}, one, Scope::kWrite}, ChangeOneAlias);
  add(context.pool,
      {{"GET"},
       {"/_alias", "/_aliases", "/_alias/{name}", "/{index}/_alias", "/{index}/_alias/{name}"},
       Scope::kRead,
       WithResolving()},
      GetAliases);
}

}  // namespace manx::search
