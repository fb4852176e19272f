#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "base/text.h"
#include "search/api/errors.h"
#include "search/api/write_routes.h"
#include "search/api/write_wire.h"
#include "search/dsl/fetch_parser.h"
#include "search/dsl/query_parser.h"
#include "search/dsl/reading.h"
#include "search/fault.h"
#include "search/index/rewrite.h"
#include "search/opensearch/remote_search.h"

namespace manx::search {
namespace {

constexpr std::uint32_t kBatchDocumentsMax = 10'000;

// What a request asks for. `query` lasts as long as the thread's ParseJson() result.
struct Plan {
  RewriteOptions options;
  std::optional<Json> query;
  std::string source;  // These two are only _reindex's.
  std::string target;
};

// What may stand in the URL or in the body.
Status SetOption(std::string_view name, std::string_view text, RewriteOptions& options) {
  if (name == "conflicts") {
    options.passes_conflicts = text == "proceed";
    if (options.passes_conflicts || text == "abort") return {};
    return Refuse(kIllegalArgument, "[conflicts] must be proceed or abort, not {}", Quote(text));
  }
  MANX_ASSIGN(const std::uint32_t count, dsl::ReadCount(text, name));
  if (count == 0) return Refuse(kIllegalArgument, "[{}] must be 1 or more", name);
  if (name == "max_docs") {
    options.documents_max = count;
  } else if (count <= kBatchDocumentsMax) {
    options.batch_documents = count;
  } else {
    return Refuse(kIllegalArgument, "[{}] may be {} at most", name, kBatchDocumentsMax);
  }
  return {};
}

Status ReadSource(Json source, Plan& plan) {
  MANX_ASSIGN(const dsl::JsonObject members, dsl::ObjectOf(source, "source"));
  for (const auto [key, value] : members) {
    if (key == "index") {
      MANX_ASSIGN(const auto names, dsl::TextsOf(value, key));
      for (const std::string& name : names) plan.source.append(plan.source.empty() ? "" : ",").append(name);
    } else if (key == "query") {
      plan.query = value;
    } else if (key == "_source") {
      MANX_ASSIGN(plan.options.source, ParseSourceFilter(value));
      if (!plan.options.source.wanted) return Refuse(kValidation, "[_source] cannot be false: nothing would be copied");
    } else if (key == "size") {
      MANX_ASSIGN(const std::string text, dsl::TextOf(value, key));
      MANX_TRY(SetOption(key, text, plan.options));
    } else {
      return dsl::Unsupported("source", key);
    }
  }
  return {};
}

Status ReadTarget(Json target, Plan& plan) {
  MANX_ASSIGN(const dsl::JsonObject members, dsl::ObjectOf(target, "dest"));
  WriteOptions options;
  for (const auto [key, value] : members) {
    if (key != "index" && key != "op_type" && key != "version_type") return dsl::Unsupported("dest", key);
    MANX_ASSIGN(const std::string text, dsl::TextOf(value, key));
    if (key == "index") plan.target = text;
    MANX_TRY(options.Set(key, text));
  }
  if (options.only_creates && options.version_kind != WriteGuard::Kind::kNone) {
    return Refuse(kValidation, "the [op_type] create takes no external [version_type]");
  }
  if (options.only_creates) plan.options.kind = WriteKind::kCreate;
  plan.options.guard = options.version_kind;
  return {};
}

Status ReadPlan(const net::Request& request, const Limits& limits, std::string_view route, Plan& plan) {
  MANX_ASSIGN(const bool waits, BoolParameter(request, "wait_for_completion", true));
  if (!waits) return Refuse(kIllegalArgument, "[wait_for_completion] cannot be false: there are no tasks");
  if (const auto slices = request.Query("slices"); slices && slices != "1" && slices != "auto") {
    return Refuse(kIllegalArgument, "an index has one shard, so [slices] must be 1 or auto");
  }
  MANX_TRY(BoolParameter(request, "refresh", false));
  if (!request.body.empty()) {
    const bool copies = route == "reindex";
    MANX_ASSIGN(const Json root, ParseBody(request.body, limits));
    MANX_ASSIGN(const dsl::JsonObject members, dsl::ObjectOf(root, route));
    for (const auto [key, value] : members) {
      if (key == "conflicts" || key == "max_docs") {
        MANX_ASSIGN(const std::string text, dsl::TextOf(value, key));
        MANX_TRY(SetOption(key, text, plan.options));
      } else if (key == "query" && !copies) {
        plan.query = value;
      } else if (copies && (key == "source" || key == "dest")) {
        MANX_TRY(key == "source" ? ReadSource(value, plan) : ReadTarget(value, plan));
      } else {
        return dsl::Unsupported(route, key);
      }
    }
  }
  for (const std::string_view name : {"conflicts", "max_docs", "scroll_size"}) {
    if (const auto text = request.Query(name)) MANX_TRY(SetOption(name, *text, plan.options));
  }
  return {};
}

struct Source {
  IndexPtr index;
  View view;
  Query query;
};

// Every index is checked before anything is written. Each is refreshed, so that no acknowledged write is left out.
Result<std::vector<Source>> OpenSources(const WriteContext& context, const net::Request& request,
                                        const std::vector<IndexPtr>& indexes, const Plan& plan) {
  MANX_ASSIGN(const Caller caller, CallerOf(request));
  std::vector<Source> sources;
  for (const IndexPtr& index : indexes) {
    MANX_TRY(index->Refresh());
    MANX_ASSIGN(View view, context.views.Make(index->snapshot(), caller, Blocking::kAllowed));
    Query query{MatchAll{}};
    if (plan.query) {
      MANX_ASSIGN(query, ParseQuery(*plan.query, *view.snapshot().mapping, context.clock.Now()));
    }
    sources.push_back({index, std::move(view), std::move(query)});
  }
  return sources;
}

void ReplyWith(const RewriteReport& report, net::Exchange& exchange) {
  Buffer reply;
  JsonWriter out(reply);
  const auto count = [&out](std::string_view key, std::uint64_t value) {
    out.Key(key).Int(static_cast<std::int64_t>(value));
  };
  out.BeginObject().Key("took").Int(Took(exchange.request())).Key("timed_out").Bool(false);
  count("total", report.total);
  count("updated", report.updated);
  count("created", report.created);
  count("deleted", report.deleted);
  count("batches", report.batches);
  count("version_conflicts", report.conflicts);
  out.Key("noops").Int(0).Key("retries").BeginObject();
  count("bulk", report.retries);
  out.Key("search").Int(0).EndObject();
  out.Key("throttled_millis").Int(0).Key("requests_per_second").Double(-1).Key("throttled_until_millis").Int(0);
  out.Key("failures").BeginArray();
  int status = 200;
  for (const auto& [index, id, error] : report.failures) {
    out.BeginObject().Key("index").String(index).Key("id").String(id);
    WriteError(error, out.Key("cause"), /*with_root_cause=*/false);
    out.Key("status").Int(StatusOf(error)).EndObject();
    status = std::max(status, StatusOf(error));
  }
  out.EndArray().EndObject();
  ReplyJson(exchange, std::move(reply), status);
}

Status RewriteRemote(const WriteContext& context, const Caller& caller, const Source& source, std::size_t page_size,
                     Rewriter& rewriter, Index& target) {
  const SortKey as_indexed{.kind = SortKey::Kind::kDoc};
  bool is_first = true;
  return opensearch::Scan(*context.catalog.remote(), {caller, context.views, context.permissions}, source.index,
                          {source.view, source.query, {&as_indexed, 1}}, static_cast<std::uint32_t>(page_size),
                          [&](const opensearch::Answer& page) -> Result<bool> {
                            const std::uint64_t matches = std::exchange(is_first, false) ? page.documents.total : 0;
                            MANX_TRY(rewriter.Run(page.documents.hits, matches, target));
                            return rewriter.goes_on();
                          });
}

// Without a `target`, each source is its own.
Status Rewrite(const WriteContext& context, net::Exchange& exchange, const std::vector<Source>& sources,
               const IndexPtr& target, const RewriteOptions& options) {
  MANX_ASSIGN(const bool refreshes, BoolParameter(exchange.request(), "refresh", false));
  MANX_ASSIGN(const Caller caller, CallerOf(exchange.request()));
  Rewriter rewriter(options, context.stopping);
  for (const Source& source : sources) {
    Index& written = target ? *target : *source.index;
    MANX_TRY(context.catalog.remote() == nullptr
                 ? rewriter.Run(source.view, source.query, written)
                 : RewriteRemote(context, caller, source, options.batch_documents, rewriter, written));
    if (refreshes) MANX_TRY(written.Refresh());
  }
  exchange.EndPhase("write");
  ReplyWith(rewriter.report(), exchange);
  return {};
}

template <WriteKind kKind>
Status RewriteInPlace(const WriteContext& context, const net::ExchangePtr& exchange) {
  const net::Request& request = exchange->request();
  constexpr bool kDeletes = kKind == WriteKind::kDelete;
  Plan plan{{.kind = kKind, .guard = WriteGuard::Kind::kSeqNo}};
  MANX_TRY(ReadPlan(request, context.limits, kDeletes ? "delete_by_query" : "update_by_query", plan));
  if (kDeletes && !plan.query) return Refuse(kValidation, "Validation Failed: 1: query is missing;");
  MANX_ASSIGN(const auto indexes, IndexesOf(*context.catalog.directory(), request));
  MANX_ASSIGN(const auto sources, OpenSources(context, request, indexes, plan));
  return Rewrite(context, *exchange, sources, nullptr, plan.options);
}

Status Reindex(const WriteContext& context, const net::ExchangePtr& exchange) {
  const net::Request& request = exchange->request();
  Plan plan;
  MANX_TRY(ReadPlan(request, context.limits, "reindex", plan));
  if (plan.source.empty() || plan.target.empty()) {
    return Refuse(kValidation, "Validation Failed: 1: both [source] and [dest] need an [index];");
  }
  MANX_ASSIGN(const auto indexes, context.catalog.Resolve(plan.source, {.allow_no_indices = false}));
  Result<IndexPtr> target = context.catalog.FindWritable(plan.target);
  if (!target && target.error().code != ErrorCode::kNotFound) return Failure(target.error());
  for (const IndexPtr& index : indexes) {
    if (target && *target == index) {
      return Refuse(kValidation, "Validation Failed: 1: reindex cannot write into an index its reading from [{}];",
                    index->name());
    }
    if (index->is_protected() && !(target && (*target)->is_protected())) {
      return Refuse(kIllegalArgument,
                    "the index [{}] is protected, and [{}] would not be; create it first, with a "
                    "_meta.manx.container_field",
                    index->name(), plan.target);
    }
  }
  MANX_ASSIGN(const auto sources, OpenSources(context, request, indexes, plan));
  if (!target) {
    MANX_ASSIGN(target, context.catalog.FindOrCreate(plan.target));
  }
  return Rewrite(context, *exchange, sources, *target, plan.options);
}

}  // namespace

void AddByQueryRoutes(net::Router& router, const WriteContext& context) {
  const auto add = [&](std::string_view pattern, std::vector<std::string_view> parameters, PooledHandler handler) {
    parameters.insert(parameters.end(), {"refresh", "max_docs", "wait_for_completion", "slices"});
    AddPooledEndpoint(router, context, context.jobs,
                      {{"POST"}, {pattern}, net::Scope::kWrite, std::move(parameters), true}, handler);
  };
  const std::vector<std::string_view> in_place = WithResolving({"conflicts", "scroll_size"});
  add("/{index}/_delete_by_query", in_place, RewriteInPlace<WriteKind::kDelete>);
  add("/{index}/_update_by_query", in_place, RewriteInPlace<WriteKind::kIndex>);
  add("/_reindex", {}, Reindex);
}

}  // namespace manx::search
