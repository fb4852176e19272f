#include <algorithm>
#include <array>
#include <string>
#include <thread>
#include <utility>

#include "base/text.h"
#include "search/api/write_routes.h"
#include "search/fault.h"
#include "search/index/names.h"
#include "search/usage/report.h"

namespace manx::search {
namespace {

// Clients choose their features by the version, so this is that of the API which Manx follows.
constexpr std::string_view kRoot =
    R"({"name":"manx","cluster_name":"manx","version":{"distribution":"opensearch","number":"3.5.0",)"
    R"("manx":")" MANX_VERSION R"("}})";

// By IndexHealth::Color.
constexpr std::array<std::string_view, 3> kColors{"green", "yellow", "red"};
constexpr auto kHealthPause = std::chrono::milliseconds(250);
constexpr std::chrono::milliseconds kHealthWaitMax = std::chrono::seconds(30);

struct Statistic {
  std::string_view metric;
  std::string_view group;
  std::string_view name;
};

constexpr std::array<Statistic, 11> kStatistics{{{"docs", "docs", "count"},
                                                 {"docs", "docs", "deleted"},
                                                 {"store", "store", "size_in_bytes"},
                                                 {"indexing", "indexing", "index_total"},
                                                 {"indexing", "indexing", "delete_total"},
                                                 {"merge", "merges", "current"},
                                                 {"merge", "merges", "total"},
                                                 {"refresh", "refresh", "total"},
                                                 {"flush", "flush", "total"},
                                                 {"segments", "segments", "count"},
                                                 {"translog", "translog", "size_in_bytes"}}};
using Figures = std::array<std::uint64_t, kStatistics.size()>;

Figures FiguresOf(const IndexFigures& measured) {
  const auto& [size, activity] = measured;
  return {size.documents,  size.deleted,       size.bytes,
          activity.puts,   activity.deletes,   activity.merging ? 1U : 0U,
          activity.merges, activity.refreshes, activity.commits,
          size.segments,   activity.log_bytes};
}

// Counts and sizes tell of every document, so those of a protected index are not for a user.
bool MayCount(const Caller& caller, const Index& index) {
  return !index.is_protected() || caller.kind == Caller::Kind::kUnrestricted;
}

Result<std::vector<IndexPtr>> CountedIndexes(const WriteContext& context, const net::Request& request) {
  MANX_ASSIGN(const Caller caller, CallerOf(request));
  MANX_ASSIGN(auto indexes, IndexesOf(*context.catalog.directory(), request));
  for (const IndexPtr& index : indexes) {
    if (MayCount(caller, *index)) continue;
    return Refuse(kSecurity, "the index [{}] is protected, so its statistics need Manx-Unrestricted: true",
                  index->name());
  }
  return indexes;
}

void WriteFigures(const Figures& figures, const std::vector<std::string_view>& metrics, JsonWriter& out) {
  for (const std::string_view copies : {"primaries", "total"}) {
    out.Key(copies).BeginObject();
    for (std::size_t i = 0; i < figures.size(); ++i) {
      const auto& [metric, group, name] = kStatistics[i];
      if (!metrics.empty() && std::ranges::find(metrics, metric) == metrics.end()) continue;
      if (i == 0 || kStatistics[i - 1].group != group) out.Key(group).BeginObject();
      out.Key(name).Int(static_cast<std::int64_t>(figures[i]));
      if (i + 1 == figures.size() || kStatistics[i + 1].group != group) out.EndObject();
    }
    out.EndObject();
  }
}

Status Statistics(const WriteContext& context, const net::ExchangePtr& exchange) {
  const std::string_view wanted = exchange->request().Parameter("metric");
  const std::vector<std::string_view> metrics = SplitList(wanted == "_all" ? "" : wanted);
  for (const std::string_view metric : metrics) {
    if (std::ranges::find(kStatistics, metric, &Statistic::metric) != kStatistics.end()) continue;
    return Refuse(kIllegalArgument, "the metric {} is not supported", Quote(metric));
  }
  MANX_ASSIGN(const auto indexes, CountedIndexes(context, exchange->request()));
  Buffer reply;
  JsonWriter out(reply);
  out.BeginObject().Key("_shards").Raw(fmt::format(R"({{"total":{0},"successful":{0},"failed":0}})", indexes.size()));
  out.Key("indices").BeginObject();
  Figures sums{};
  for (const IndexPtr& index : indexes) {
    MANX_ASSIGN(const Figures figures, index->Measure().map(FiguresOf));
    std::ranges::transform(sums, figures, sums.begin(), std::plus());
    WriteFigures(figures, metrics, out.Key(index->name()).BeginObject().Key("uuid").String(index->uuid()));
    out.EndObject();
  }
  WriteFigures(sums, metrics, out.EndObject().Key("_all").BeginObject());
  out.EndObject().EndObject();
  ReplyJson(*exchange, std::move(reply));
  return {};
}

Status Usage(const WriteContext& context, const net::ExchangePtr& exchange) {
  MANX_ASSIGN(const auto indexes, CountedIndexes(context, exchange->request()));
  if (context.catalog.remote() != nullptr) {
    return Refuse(kIllegalArgument, "[_usage] reads the files of an embedded index, and these are on OpenSearch");
  }
  Buffer reply;
  JsonWriter out(reply);
  out.BeginObject();
  for (const IndexPtr& index : indexes) MANX_TRY(WriteUsage(*index->snapshot(), out.Key(index->name())));
  out.EndObject();
  ReplyJson(*exchange, std::move(reply));
  return {};
}

// An empty cell is null. The first row has the columns' names.
using Table = std::vector<std::vector<std::string>>;

Buffer TableAsJson(const Table& table) {
  Buffer json;
  JsonWriter out(json);
  out.BeginArray();
  for (const auto& row : std::span(table).subspan(1)) {
    out.BeginObject();
    for (std::size_t i = 0; i < row.size(); ++i) {
      out.Key(table[0][i]);
      row[i].empty() ? out.Null() : out.String(row[i]);
    }
    out.EndObject();
  }
  out.EndArray();
  return json;
}

Buffer TableAsText(const Table& table, bool with_names) {
  const std::span rows = std::span(table).subspan(with_names ? 0 : 1);
  std::vector<std::size_t> widths(table[0].size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  Buffer text;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) line += row[i] + std::string(widths[i] + 1 - row[i].size(), ' ');
    text.Append(Trim(line));
    text.Append('\n');
  }
  return text;
}

Status ListIndexes(const WriteContext& context, const net::ExchangePtr& exchange) {
  const net::Request& request = exchange->request();
  const std::string_view format = request.Query("format").value_or("text");
  if ((format != "text" && format != "json") || request.Query("bytes").value_or("b") != "b") {
    return Refuse(kIllegalArgument, "[format] must be text or json, and [bytes] must be b");
  }
  MANX_ASSIGN(const bool with_names, BoolParameter(request, "v", false));
  MANX_ASSIGN(const Caller caller, CallerOf(request));
  MANX_ASSIGN(const auto indexes, IndexesOf(*context.catalog.directory(), request));
  Table table{{"health", "status", "index", "uuid", "pri", "rep", "docs.count", "docs.deleted", "store.size"}};
  MANX_ASSIGN(const auto healths, context.catalog.HealthOf(indexes));
  for (const IndexPtr& index : indexes) {
    const IndexHealth& health = healths[table.size() - 1];
    const bool counts = MayCount(caller, *index) && health.color != IndexHealth::Color::kRed;
    MANX_ASSIGN(const IndexFigures figures, counts ? index->Measure() : IndexFigures());
    const IndexSize& size = figures.size;
    const auto shown = [&](std::uint64_t count) { return counts ? std::to_string(count) : ""; };
    table.push_back({std::string(kColors[static_cast<std::size_t>(health.color)]), "open", index->name(), index->uuid(),
                     std::to_string(health.shards), std::to_string(health.replicas), shown(size.documents),
                     shown(size.deleted), shown(size.bytes)});
  }
  if (format == "json") {
    ReplyJson(*exchange, TableAsJson(table));
  } else {
    exchange->Reply({.content_type = "text/plain; charset=utf-8", .body = TableAsText(table, with_names)});
  }
  return {};
}

Status Health(const WriteContext& context, const net::ExchangePtr& exchange) {
  const net::Request& request = exchange->request();
  const std::string_view wanted = request.Query("wait_for_status").value_or("red");
  const auto awaited = static_cast<std::size_t>(std::ranges::find(kColors, wanted) - kColors.begin());
  if (awaited == kColors.size()) {
    return Refuse(kIllegalArgument, "[wait_for_status] must be green, yellow or red, not {}", Quote(wanted));
  }
  MANX_ASSIGN(const auto patience, ParseTimeValue(request.Query("timeout").value_or("30s")));
  const auto deadline = request.started + std::min(patience.value_or(kHealthWaitMax), kHealthWaitMax);
  MANX_ASSIGN(const auto indexes, IndexesOf(*context.catalog.directory(), request));
  std::vector<IndexHealth> healths;
  std::size_t color = 0;
  for (;; std::this_thread::sleep_for(kHealthPause)) {
    MANX_ASSIGN(healths, context.catalog.HealthOf(indexes));
    color = healths.empty() ? 0 : static_cast<std::size_t>(std::ranges::max(healths, {}, &IndexHealth::color).color);
    if (color <= awaited || context.stopping || std::chrono::steady_clock::now() > deadline) break;
  }
  Buffer reply;
  JsonWriter out(reply);
  const auto add_up = [&](std::string_view key, std::int64_t IndexHealth::* count) {
    std::int64_t sum = 0;
    for (const IndexHealth& health : healths) sum += health.*count;
    out.Key(key).Int(sum);
  };
  out.BeginObject().Key("cluster_name").String("manx").Key("status").String(kColors[color]);
  out.Key("timed_out").Bool(color > awaited).Key("number_of_nodes").Int(1).Key("number_of_data_nodes").Int(1);
  add_up("active_primary_shards", &IndexHealth::active_primaries);
  add_up("active_shards", &IndexHealth::active);
  add_up("relocating_shards", &IndexHealth::relocating);
  add_up("initializing_shards", &IndexHealth::initializing);
  add_up("unassigned_shards", &IndexHealth::unassigned);
  out.EndObject();
  ReplyJson(*exchange, std::move(reply), color > awaited ? 408 : 200);
  return {};
}

}  // namespace

void AddStatusRoutes(net::Router& router, const WriteContext& context) {
  AddEndpoint(router, context, {{"GET"}, {"", "/"}, net::Scope::kRead}, [](const net::ExchangePtr& exchange) {
    ReplyJson(*exchange, Buffer(kRoot));
    return Status();
  });
  using Texts = std::vector<std::string_view>;
  const auto add = [&](Texts patterns, Texts parameters, PooledHandler handler) {
    AddPooledEndpoint(router, context, context.pool,
                      {{"GET"}, std::move(patterns), net::Scope::kRead, WithResolving(std::move(parameters))}, handler);
  };
  add({"/_cluster/health", "/_cluster/health/{index}"}, {"wait_for_status"}, Health);
  add({"/_stats", "/_stats/{metric}", "/{index}/_stats", "/{index}/_stats/{metric}"}, {}, Statistics);
  add({"/_cat/indices", "/_cat/indices/{index}"}, {"format", "bytes", "v"}, ListIndexes);
  add({"/{index}/_usage"}, {}, Usage);
}

}  // namespace manx::search
