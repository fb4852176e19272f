#include "search/api/read_parameters.h"

#include <string>
#include <vector>

#include "search/api/endpoint.h"
#include "search/dsl/reading.h"
#include "search/index/names.h"

namespace manx::search {
namespace {

std::vector<std::string> Patterns(std::string_view list) {
  const std::vector<std::string_view> parts = SplitList(list);
  return {parts.begin(), parts.end()};
}

}  // namespace

Status ReadSourceParameters(const net::Request& request, SourceFilter& filter) {
  const auto source = request.Query("_source");
  const auto includes = request.Query("_source_includes");
  const auto excludes = request.Query("_source_excludes");
  if (!source && !includes && !excludes) return {};
  filter = {.wanted = source != "false"};
  if (source && source != "true" && source != "false") filter.includes = Patterns(*source);
  if (includes) filter.includes = Patterns(*includes);
  if (excludes) filter.excludes = Patterns(*excludes);
  return filter.CheckSize();
}

Status ReadSearchParameters(const net::Request& request, SearchOptions& options) {
  if (request.query.empty()) return {};
  if (const auto size = request.Query("size")) {
    MANX_ASSIGN(options.size, dsl::ReadCount(*size, "size"));
  }
  if (const auto from = request.Query("from")) {
    MANX_ASSIGN(options.from, dsl::ReadCount(*from, "from"));
  }
  if (const auto sort = request.Query("sort")) {
    MANX_ASSIGN(const std::vector<SortClause> clauses, ParseSortParameter(*sort));
    options.sort.insert(options.sort.end(), clauses.begin(), clauses.end());
  }
  if (const auto text = request.Query("min_score")) {
    const auto score = dsl::ReadNumber(*text);
    if (!score) return Refuse(kIllegalArgument, "[min_score] must be a number, found [{:.100}]", *text);
    options.score_min = static_cast<float>(*score);
  }
  if (const auto total = request.Query("track_total_hits")) MANX_TRY(options.TrackTotalHits(*total));
  MANX_ASSIGN(options.keeps_scores, BoolParameter(request, "track_scores", options.keeps_scores));
  MANX_ASSIGN(options.hits.version, BoolParameter(request, "version", options.hits.version));
  MANX_ASSIGN(options.hits.seq_no, BoolParameter(request, "seq_no_primary_term", options.hits.seq_no));
  MANX_ASSIGN(options.total_as_number, BoolParameter(request, "rest_total_hits_as_int", false));
  if (options.total_as_number && options.shows_total && options.total_max.value_or(kEveryMatch) != kEveryMatch) {
    return Refuse(kIllegalArgument, "[rest_total_hits_as_int] cannot be used when [track_total_hits] is a limit");
  }
  return ReadSourceParameters(request, options.hits.source);
}

Status CheckHint(std::string_view name, std::string_view value) {
  bool fits = true;
  if (name == "preference") {
    fits = !value.starts_with('_') || value == "_local" || value == "_primary" || value == "_primary_first";
  } else if (name == "search_type") {
    fits = value == "query_then_fetch";
  } else if (name == "realtime") {
    fits = value.empty() || value == "true";
  } else if (name == "request_cache" || name == "allow_partial_search_results") {
    fits = value.empty() || value == "true" || value == "false";
  } else if (name == "max_concurrent_searches") {
    fits = dsl::ReadInteger(value) > 0;
  }
  if (!fits) return Refuse(kIllegalArgument, "[{}] does not support [{:.100}]", name, value);
  return {};
}

Status CheckHints(const net::Request& request) {
  for (const auto& [name, value] : request.query) MANX_TRY(CheckHint(name, value));
  return {};
}

}  // namespace manx::search
