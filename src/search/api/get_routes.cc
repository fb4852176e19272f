#include "search/api/get_routes.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "search/api/errors.h"
#include "search/api/read_parameters.h"
#include "search/api/read_task.h"
#include "search/dsl/fetch_parser.h"
#include "search/dsl/reading.h"
#include "search/fetch/fetch_budget.h"

namespace manx::search {
namespace {

constexpr Fault kResourceNotFound{ErrorCode::kNotFound, "resource_not_found_exception"};

constexpr std::size_t kInlineGetsMax = 100;

// Reads documents by their ids, for one try of one request.
class Getter {
 public:
  Getter(const ApiContext& context, Caller caller, Blocking blocking)
      : context_(context), caller_(std::move(caller)), blocking_(blocking) {}

  Result<std::optional<FoundDocument>> Find(const Index& index, std::string_view id, const SourceFilter& filter) {
    MANX_ASSIGN(auto found, index.Get(id, {caller_, context_.views, context_.permissions}, blocking_));
    MANX_TRY(budget_.Spend(FetchBudget::kDocumentNanos + (found ? found->source.size() * filter.cost() : 0)));
    return found;
  }

  // Returns whether it was found.
  Result<bool> Write(std::string_view index_name, std::string_view id, const SourceFilter& filter, Buffer& out) {
    MANX_ASSIGN(const IndexPtr index, context_.catalog.FindOne(index_name));
    MANX_ASSIGN(const auto found, Find(*index, id, filter));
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
  const ApiContext& context_;
  const Caller caller_;
  const Blocking blocking_;
  FetchBudget budget_{blocking_};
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
  MANX_ASSIGN(const auto found, Getter(context, std::move(caller), blocking).Find(*index, id, filter));
  if (!found) return Refuse(kResourceNotFound, "Document not found [{}]/[{:.512}]", index->name(), id);
  ReadReply reply;
  MANX_TRY(filter.Apply(Buffer(found->source), reply.body));
  return reply;
}

struct Wanted {
  std::string index;
  std::optional<std::string> id;
  std::optional<SourceFilter> filter;
};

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
  Getter getter(context, std::move(caller), blocking);
  ReadReply reply;
  Buffer& out = reply.body;
  out.Append(R"({"docs":[)");
  for (const Wanted& wanted : all) {
    if (&wanted != all.data()) out.Append(',');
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
              Result<ReadReply> reply = get(context, request, blocking);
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
