#include <string>
#include <utility>

#include "search/api/alias_routes.h"
#include "search/api/write_routes.h"
#include "search/dsl/reading.h"
#include "search/fault.h"
#include "search/mapping/mapping.h"
#include "search/opensearch/remote_index.h"

namespace manx::search {
namespace {

// Of a body that defines an index. The definition is kept in memory, and written again with each commit.
constexpr std::size_t kDefinitionBytesMax = std::size_t{4} << 20;

enum Part : std::uint8_t { kAliases = 1, kMappings = 2, kSettings = 4 };

Result<Json> ParseDefinition(const net::Request& request, const Limits& limits) {
  if (request.body.size() > kDefinitionBytesMax) {
    return Refuse(kIllegalArgument, "mappings and settings may have {} bytes", kDefinitionBytesMax);
  }
  MANX_ASSIGN(const Json root, ParseBody(request.body, limits));
  MANX_TRY(dsl::ObjectOf(root, "body"));
  return root;
}

Status CreateIndex(const WriteContext& context, const net::ExchangePtr& exchange) {
  const net::Request& request = exchange->request();
  std::string mappings;
  std::string settings;
  std::vector<AliasAction> aliases;
  if (!request.body.empty()) {
    MANX_ASSIGN(const Json root, ParseDefinition(request, context.limits));
    const dsl::JsonObject members = root.get_object().value_unsafe();
    for (const auto [key, value] : members) {
      if (key == "aliases") {
        MANX_ASSIGN(aliases, ReadAliases(value));
      } else if (key == "mappings" || key == "settings") {
        MANX_TRY(dsl::ObjectOf(value, key));
        (key == "mappings" ? mappings : settings) = simdjson::minify(value);
      } else {
        return dsl::Unsupported("create index", key);
      }
    }
  }
  MANX_ASSIGN(const IndexPtr index,
              context.catalog.Create(request.Parameter("index"), {mappings, settings, std::move(aliases)}));
  Buffer reply;
  JsonWriter out(reply);
  out.BeginObject().Key("acknowledged").Bool(true).Key("shards_acknowledged").Bool(true);
  out.Key("index").String(index->name()).EndObject();
  ReplyJson(*exchange, std::move(reply));
  return {};
}

Status DeleteIndexes(const WriteContext& context, const net::ExchangePtr& exchange) {
  MANX_ASSIGN(const ResolveOptions options, ResolveOptionsOf(exchange->request()));
  MANX_TRY(context.catalog.Delete(exchange->request().Parameter("index"), options));
  return Acknowledge(*exchange);
}

// For routes that read the definitions.
Result<std::vector<IndexPtr>> WholeIndexesOf(const Directory& directory, const net::Request& request) {
  MANX_ASSIGN(std::vector<IndexPtr> indexes, IndexesOf(directory, request));
  for (const IndexPtr& index : indexes) MANX_TRY(opensearch::CheckWhole(*index));
  return indexes;
}

void WriteSettings(const Index& index, JsonWriter& out) {
  out.BeginObject().Key("index").BeginObject();
  out.Key("creation_date").String(std::to_string(index.identity().created_millis));
  out.Key("uuid").String(index.uuid()).Key("provided_name").String(index.name());
  index.settings()->WriteMembers(out);
  out.EndObject().EndObject();
}

template <int kParts>
Status DescribeIndexes(const WriteContext& context, const net::ExchangePtr& exchange) {
  const net::Request& request = exchange->request();
  const auto directory = context.catalog.directory();
  MANX_ASSIGN(const auto indexes, WholeIndexesOf(*directory, request));
  if (indexes.empty() && request.method == "HEAD") {
    return NoSuchIndex(request.Parameter("index"));
  }
  Buffer reply;
  JsonWriter out(reply);
  out.BeginObject();
  for (const IndexPtr& index : indexes) {
    out.Key(index->name()).BeginObject();
    if ((kParts & kAliases) != 0) WriteAliases(*directory, index->name(), out.Key("aliases"));
    if ((kParts & kMappings) != 0) index->mapping()->Write(out.Key("mappings"));
    if ((kParts & kSettings) != 0) WriteSettings(*index, out.Key("settings"));
    out.EndObject();
  }
  out.EndObject();
  ReplyJson(*exchange, std::move(reply));
  return {};
}

// Each of these two tries the change on every index before it makes it on any.
Status PutMapping(const WriteContext& context, const net::ExchangePtr& exchange) {
  MANX_ASSIGN(const Json root, ParseDefinition(exchange->request(), context.limits));
  const std::string json = simdjson::minify(root);
  MANX_ASSIGN(const auto indexes, WholeIndexesOf(*context.catalog.directory(), exchange->request()));
  for (const IndexPtr& index : indexes) MANX_TRY(index->mapping()->Merged(json));
  for (const IndexPtr& index : indexes) MANX_TRY(index->PutMapping(json));
  return Acknowledge(*exchange);
}

Status PutSettings(const WriteContext& context, const net::ExchangePtr& exchange) {
  MANX_ASSIGN(Json root, ParseDefinition(exchange->request(), context.limits));
  if (const auto only = dsl::OnlyMemberOf(root, "body"); only && only->key == "settings") root = only->value;
  const std::string json = simdjson::minify(root);
  MANX_ASSIGN(const auto indexes, WholeIndexesOf(*context.catalog.directory(), exchange->request()));
  for (const IndexPtr& index : indexes) MANX_TRY(index->settings()->Updated(json));
  for (const IndexPtr& index : indexes) MANX_TRY(index->PutSettings(json));
  return Acknowledge(*exchange);
}

Status ForEachIndex(const WriteContext& context, net::Exchange& exchange, const std::function<Status(Index&)>& work) {
  MANX_ASSIGN(const auto indexes, IndexesOf(*context.catalog.directory(), exchange.request()));
  std::size_t done = 0;
  for (const IndexPtr& index : indexes) {
    const Status worked = work(*index);
    // One of many may have been deleted meanwhile.
    if (!worked && (indexes.size() == 1 || Describe(worked.error()).type != kIndexNotFound.type)) return worked;
    done += worked ? 1 : 0;
  }
  ReplyJson(exchange, Buffer(fmt::format(R"({{"_shards":{{"total":{0},"successful":{0},"failed":0}}}})", done)));
  return {};
}

Status Refresh(const WriteContext& context, const net::ExchangePtr& exchange) {
  return ForEachIndex(context, *exchange, &Index::Refresh);
}

// It always waits, and commits whatever there is to commit, which meets either value of its two flags.
Status Flush(const WriteContext& context, const net::ExchangePtr& exchange) {
  MANX_TRY(BoolParameter(exchange->request(), "force", false));
  MANX_TRY(BoolParameter(exchange->request(), "wait_if_ongoing", true));
  return ForEachIndex(context, *exchange, &Index::Commit);
}

Status ForceMerge(const WriteContext& context, const net::ExchangePtr& exchange) {
  MANX_ASSIGN(const auto count, IntParameter(exchange->request(), "max_num_segments"));
  MANX_ASSIGN(const bool only_deletes, BoolParameter(exchange->request(), "only_expunge_deletes", false));
  MANX_TRY(BoolParameter(exchange->request(), "flush", true));
  std::optional<std::size_t> segments_max;
  if (only_deletes) segments_max = std::numeric_limits<std::size_t>::max();
  if (count && count != -1) {
    if (*count < 1 || only_deletes) {
      return Refuse(kIllegalArgument, "[max_num_segments] must be 1 or more, and excludes [only_expunge_deletes]");
    }
    segments_max = static_cast<std::size_t>(*count);
  }
  return ForEachIndex(context, *exchange, [&](Index& index) { return index.ForceMerge(segments_max); });
}

}  // namespace

void AddIndexRoutes(net::Router& router, const WriteContext& context) {
  using net::Scope;
  const auto add = [&](WorkPool& pool, Endpoint endpoint, PooledHandler handler) {
    AddPooledEndpoint(router, context, pool, std::move(endpoint), handler);
  };
  const std::vector<std::string_view> resolving = WithResolving();
  add(context.pool, {{"GET"}, {"/{index}"}, Scope::kRead, resolving},
      DescribeIndexes < kAliases | kMappings | kSettings >);
  add(context.pool, {{"GET"}, {"/_mapping", "/{index}/_mapping"}, Scope::kRead, resolving}, DescribeIndexes<kMappings>);
  add(context.pool, {{"GET"}, {"/_settings", "/{index}/_settings"}, Scope::kRead, resolving},
      DescribeIndexes<kSettings>);
  add(context.writers, {{"PUT"}, {"/{index}"}, Scope::kWrite, {}, true}, CreateIndex);
  add(context.writers, {{"DELETE"}, {"/{index}"}, Scope::kWrite, resolving}, DeleteIndexes);
  add(context.writers, {{"PUT", "POST"}, {"/{index}/_mapping"}, Scope::kWrite, resolving, true}, PutMapping);
  add(context.writers, {{"PUT"}, {"/_settings", "/{index}/_settings"}, Scope::kWrite, resolving, true}, PutSettings);
  add(context.writers, {{"GET", "POST"}, {"/_refresh", "/{index}/_refresh"}, Scope::kWrite, resolving}, Refresh);
  add(context.writers,
      {{"GET", "POST"}, {"/_flush", "/{index}/_flush"}, Scope::kWrite, WithResolving({"force", "wait_if_ongoing"})},
      Flush);
  add(context.jobs,
      {{"POST"},
       {"/_forcemerge", "/{index}/_forcemerge"},
       Scope::kWrite,
       WithResolving({"max_num_segments", "only_expunge_deletes", "flush"})},
      ForceMerge);
}

}  // namespace manx::search
