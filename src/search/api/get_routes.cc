#include "search/api/get_routes.h"

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "search/api/errors.h"
#include "search/api/read_parameters.h"
#include "search/api/read_task.h"
#include "search/dsl/fetch_parser.h"
#include "search/dsl/reading.h"
#include "search/fetch/fetch_budget.h"
#include "search/opensearch/remote_catalog.h"
#include "search/opensearch/remote_index.h"

namespace manx::search {
namespace {

constexpr Fault kResourceNotFound{ErrorCode::kNotFound, "resource_not_found_exception"};

constexpr std::size_t kInlineGetsMax = 100;
// Of one call to OpenSearch.
constexpr std::size_t kFetchedMax = 200;

struct Wanted {
  std::string index;
  std::optional<std::string> id;
  std::optional<SourceFilter> filter;
};

// Reads documents by their ids, for one try of one request.
class Getter {
 public:
  Getter(const ApiContext& context, Caller caller, Blocking blocking)
      : context_(context), caller_(std::move(caller)), blocking_(blocking) {}

  // Asks OpenSearch for these at once, in place of one by one in Find(). `batch` must outlive those calls.
  Status Prefetch(std::span<const Wanted> batch) {
    fetched_.clear();
    std::map<IndexPtr, std::vector<std::string_view>> ids;
    for (const Wanted& wanted : batch) {
      if (const Result<IndexPtr> index = context_.catalog.FindOne(wanted.index)) ids[*index].push_back(*wanted.id);
    }
    for (const auto& [index, own] : ids) {
      MANX_ASSIGN(auto found, opensearch::AsRemote(*index).GetEach(own, reader()));
      for (std::size_t i = 0; i < own.size(); ++i) fetched_[{index, own[i]}] = std::move(found[i]);
    }
    return {};
  }

  Result<std::optional<FoundDocument>> Find(const IndexPtr& index, std::string_view id, const SourceFilter& filter) {
    const auto known = fetched_.empty() ? fetched_.end() : fetched_.find({index, id});
    MANX_ASSIGN(auto found, known != fetched_.end() ? known->second : index->Get(id, reader(), blocking_));
    MANX_TRY(budget_.Spend(FetchBudget::kDocumentNanos + (found ? found->source.size() * filter.cost() : 0)));
    return found;
  }

  // Returns whether it was found.
  Result<bool> Write(std::string_view index_name, std::string_view id, const SourceFilter& filter, Buffer& out) {
    MANX_ASSIGN(const IndexPtr index, context_.catalog.FindOne(index_name));
    MANX_ASSIGN(const auto found, Find(index, id, filter));
    JsonWriter json(out);
    json.BeginObject().Key("_index").String(index->name()).Key("_id").String(id);
    if (found) {
      json.Key("_version").Int(found->version);
      // Its gaps would count the writes to hidden documents.
      if (!index->is_protected() || caller_.kind == Caller::Kind::kUnrestricted) {
        json.Key("_seq_no").Int(found->seq_no).Key("_primary_term").Int(found->primary_term);
      }
    }
    json.Key("found").Bool(found.has_value());
    if (found && filter.wanted) {
      json.Key("_source").Raw("");
      MANX_TRY(filter.Apply(Buffer(found->source), out));
    }
    json.EndObject();
    return found.has_value();
  }

 private:
  [[nodiscard]] Reader reader() const { return {caller_, context_.views, context_.permissions}; }

  const ApiContext& context_;
  const Caller caller_;
  const Blocking blocking_;
  FetchBudget budget_{blocking_};
  std::map<std::pair<IndexPtr, std::string_view>, std::optional<FoundDocument>> fetched_;
};

Result<ReadReply> GetDocument(const ApiContext& context, const net::Request& request, Blocking blocking) {
  MANX_ASSIGN(Caller caller, CallerOf(request));
  SourceFilter filter;
  MANX_TRY(ReadSourceParameters(request, filter));
  ReadReply reply;
  Getter getter(context, std::move(caller), blocking);
  MANX_ASSIGN(const bool found, getter.Write(request.Parameter("index"), request.Parameter("id"), filter, reply.body));
  if (!found) reply.status = 404;
  return reply;
}

Result<ReadReply> GetSource(const ApiContext& context, const net::Request& request, Blocking blocking) {
  MANX_ASSIGN(Caller caller, CallerOf(request));
  SourceFilter filter;
  MANX_TRY(ReadSourceParameters(request, filter));
  if (!filter.wanted) return Refuse(kValidation, "Validation Failed: 1: fetching source can not be disabled;");
  MANX_ASSIGN(const IndexPtr index, context.catalog.FindOne(request.Parameter("index")));
  const std::string_view id = request.Parameter("id");
  MANX_ASSIGN(const auto found, Getter(context, std::move(caller), blocking).Find(index, id, filter));
  if (!found) return Refuse(kResourceNotFound, "Document not found [{}]/[{:.512}]", index->name(), id);
  ReadReply reply;
  MANX_TRY(filter.Apply(Buffer(found->source), reply.body));
  return reply;
}

Status ReadWanted(Json entry, Wanted& wanted) {
  MANX_ASSIGN(const dsl::JsonObject members, dsl::ObjectOf(entry, "docs"));
  for (const auto [key, value] : members) {
    if (key == "_index") {
      MANX_ASSIGN(wanted.index, dsl::TextOf(value, key));
    } else if (key == "_id") {
      MANX_ASSIGN(wanted.id, dsl::TextOf(value, key));
    } else if (key == "_source") {
      MANX_ASSIGN(wanted.filter, ParseSourceFilter(value));
    } else {
      return dsl::Unsupported("docs", key);
    }
  }
  return {};
}

Result<std::vector<Wanted>> ReadAllWanted(const net::Request& request, const Limits& limits) {
  MANX_ASSIGN(const Json root, ParseBody(request.body, limits));
  MANX_ASSIGN(const dsl::JsonObject body, dsl::ObjectOf(root, "request body"));
  std::vector<Wanted> all;
  for (const auto [key, list] : body) {
    if (key != "ids" && key != "docs") return dsl::Unsupported("_mget", key);
    simdjson::dom::array entries;
    if (list.get(entries) != simdjson::SUCCESS) return Refuse(kParsing, "[{}] must be a list", key);
    for (const Json entry : entries) {
      if (all.size() == limits.rows_max) {
        return Refuse(kIllegalArgument, "_mget takes at most {} documents (limits.rows_max)", limits.rows_max);
      }
      Wanted wanted{std::string(request.Parameter("index"))};
      if (key == "ids") {
        MANX_ASSIGN(wanted.id, dsl::TextOf(entry, key));
      } else {
        MANX_TRY(ReadWanted(entry, wanted));
      }
      if (wanted.index.empty() || !wanted.id) {
        return Refuse(kValidation, "Validation Failed: 1: {} is missing for doc {};", wanted.id ? "index" : "id",
                      all.size());
      }
      all.push_back(std::move(wanted));
    }
  }
  if (all.empty()) return Refuse(kValidation, "Validation Failed: 1: no documents to get;");
  return all;
}

// Other failures are the whole request's.
bool IsOfOneName(const Error& error) {
  const std::string_view type = Describe(error).type;
  return type == kIndexNotFound.type || type == kInvalidIndexName.type || type == kIllegalArgument.type;
}

Result<ReadReply> MultiGet(const ApiContext& context, const net::Request& request, Blocking blocking) {
  MANX_ASSIGN(Caller caller, CallerOf(request));
  SourceFilter filter;
  MANX_TRY(ReadSourceParameters(request, filter));
  MANX_ASSIGN(const std::vector<Wanted> all, ReadAllWanted(request, context.limits));
  if (blocking == Blocking::kNever && all.size() > kInlineGetsMax) return NeedsPool();
  const bool is_remote = context.catalog.remote() != nullptr;
  // An unknown name fails only its own entry, so nothing else would notice that another node has made the index.
  const auto is_known = [&](const Wanted& wanted) { return context.catalog.FindOne(wanted.index).has_value(); };
  if (is_remote && !std::ranges::all_of(all, is_known)) MANX_TRY(context.catalog.Sync());
  Getter getter(context, std::move(caller), blocking);
  ReadReply reply;
  Buffer& out = reply.body;
  out.Append(R"({"docs":[)");
  for (const Wanted& wanted : all) {
    const auto place = static_cast<std::size_t>(&wanted - all.data());
    if (is_remote && place % kFetchedMax == 0) {
      MANX_TRY(getter.Prefetch(std::span(all).subspan(place, std::min(kFetchedMax, all.size() - place))));
    }
    if (place > 0) out.Append(',');
    const std::size_t mark = out.size();
    const Result<bool> found = getter.Write(wanted.index, *wanted.id, wanted.filter ? *wanted.filter : filter, out);
    if (!found) {
      const Error& error = found.error();
      if (!IsOfOneName(error)) return Failure(error);
      out.Truncate(mark);
      JsonWriter json(out);
      json.BeginObject().Key("_index").String(wanted.index).Key("_id").String(*wanted.id);
      WriteError(error, json.Key("error"));
      json.EndObject();
    }
    if (out.size() > context.config.body_bytes_max) {
      return Refuse(kIllegalArgument, "the answer is larger than {} bytes; ask for fewer documents or fields",
                    context.config.body_bytes_max);
    }
  }
  out.Append("]}");
  return reply;
}

}  // namespace

void AddGetRoutes(net::Router& router, const ApiContext& context) {
  Endpoint endpoint{.methods = {"GET"},
                    .scope = net::Scope::kRead,
                    .parameters = {"_source", "_source_includes", "_source_excludes", "preference", "realtime"},
                    .admits_end_users = true};
  const auto add = [&](std::vector<std::string_view> patterns, auto get) {
    endpoint.patterns = std::move(patterns);
    AddRead(router, context, endpoint,
            [context, get](const net::Request& request, Stopwatch& watch, Blocking blocking) {
              Result<ReadReply> reply =
                  opensearch::WithCurrent(context.catalog, [&] { return get(context, request, blocking); });
              watch.End(Phase::kFetch);
              return reply;
            });
  };
  add({"/{index}/_doc/{id}"}, GetDocument);
  add({"/{index}/_source/{id}"}, GetSource);
  endpoint.methods = {"GET", "POST"};
  endpoint.takes_body = true;
  add({"/_mget", "/{index}/_mget"}, MultiGet);
}

}  // namespace manx::search
