#include "search/api/read_routes.h"

#include <memory>

#include "search/api/get_routes.h"
#include "search/api/multi_search.h"
#include "search/api/read_parameters.h"
#include "search/api/scroll_routes.h"
#include "search/api/search_run.h"
#include "search/opensearch/remote_catalog.h"

namespace manx::search {
namespace {

Result<ReadReply> SearchOrCount(const SearchRun::Shared& shared, const net::Request& request, bool counts,
                                Stopwatch& watch, Blocking blocking) {
  MANX_ASSIGN(const Caller caller, CallerOf(request));
  MANX_ASSIGN(const ResolveOptions resolve, ResolveOptionsOf(request));
  return opensearch::WithCurrent(shared.api.catalog, [&]() -> Result<ReadReply> {
    SearchRun run(shared, caller, request.body.view(), watch, blocking);
    MANX_TRY(run.Open(request.Parameter("index"), resolve));
    const auto adjust = [&](SearchOptions& options) { return ReadSearchParameters(request, options); };
    MANX_ASSIGN(const SearchPlan plan, run.Plan(request.body, {.only_query = counts, .adjust = adjust}));
    ReadReply reply;
    if (counts) {
      MANX_TRY(run.Count(plan, reply.body));
    } else {
      MANX_TRY(run.Search(plan, {}, reply.body));
    }
    reply.times = run.times();
    return reply;
  });
}

Endpoint SearchEndpoint(std::vector<std::string_view> patterns, std::vector<std::string_view> parameters) {
  return {.methods = {"GET", "POST"},
          .patterns = std::move(patterns),
          .scope = net::Scope::kRead,
          .parameters = WithResolving(std::move(parameters)),
          .takes_body = true,
          .admits_end_users = true};
}

}  // namespace

void AddReadRoutes(net::Router& router, const ApiContext& context) {
  const auto shared = std::make_shared<const SearchRun::Shared>(context);
  const auto scrolls = std::make_shared<Scrolls>(context.config.scrolls_max, context.metrics);

  const Endpoint search =
      SearchEndpoint({"/_search", "/{index}/_search"},
                     {"size", "from", "sort", "scroll", "_source", "_source_includes", "_source_excludes",
                      "track_total_hits", "track_scores", "version", "seq_no_primary_term", "rest_total_hits_as_int",
                      "preference", "search_type", "request_cache", "allow_partial_search_results"});
  AddRead(router, context, search, [shared, scrolls](const net::Request& request, Stopwatch& watch, Blocking blocking) {
    if (!request.Query("scroll")) return SearchOrCount(*shared, request, false, watch, blocking);
    return blocking == Blocking::kNever ? NeedsPool() : StartScroll(*shared, *scrolls, request, watch);
  });

  const Endpoint count = SearchEndpoint({"/_count", "/{index}/_count"}, {"min_score", "preference"});
  AddRead(router, context, count, [shared](const net::Request& request, Stopwatch& watch, Blocking blocking) {
    return SearchOrCount(*shared, request, true, watch, blocking);
  });

  const Endpoint multi = SearchEndpoint({"/_msearch", "/{index}/_msearch"},
                                        {"rest_total_hits_as_int", "search_type", "max_concurrent_searches"});
  AddRead(router, context, multi, [shared](const net::Request& request, Stopwatch& watch, Blocking blocking) {
    return blocking == Blocking::kNever ? NeedsPool() : MultiSearch(*shared, request, watch);
  });

  AddScrollRoutes(router, shared, scrolls);
  AddGetRoutes(router, context);
}

}  // namespace manx::search
