#include "search/api/multi_search.h"

#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "search/api/errors.h"
#include "search/api/read_parameters.h"
#include "search/dsl/reading.h"
#include "search/opensearch/remote_catalog.h"

namespace manx::search {
namespace {

constexpr std::size_t kSearchesMax = 1000;
// No further search starts after this, so that one request cannot hold a thread for a thousand searches' limits.
constexpr auto kTimeMax = std::chrono::seconds(30);

struct Entry {
  std::string indexes;
  ResolveOptions resolve;
  std::string_view body;
};

std::string_view TakeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(line.size() + 1);
  return Trim(line);
}

// A header's keys mean what the URL's parameters do, and come before them.
Result<Entry> ReadHeader(std::string_view line, const net::Request& request, const Limits& limits) {
  Entry entry{std::string(request.Parameter("index"))};
  net::Request parameters{.end_user = request.end_user};
  if (!line.empty()) {
    MANX_ASSIGN(const Json root, ParseBody(Buffer(line), limits));
    MANX_ASSIGN(const dsl::JsonObject header, dsl::ObjectOf(root, "msearch header"));
    for (const auto [key, value] : header) {
      const bool is_index = key == "index" || key == "indices";
      if (!is_index && key != "ignore_unavailable" && key != "allow_no_indices" && key != "expand_wildcards" &&
          key != "preference" && key != "search_type" && key != "request_cache" &&
          key != "allow_partial_search_results") {
        return Refuse(kIllegalArgument, "key [{:.100}] is not supported in the metadata section", key);
      }
      MANX_ASSIGN(const std::vector<std::string> texts, dsl::TextsOf(value, key));
      std::string list;
      for (const std::string& text : texts) list += (list.empty() ? "" : ",") + text;
      MANX_TRY(CheckHint(key, list));
      (is_index ? entry.indexes : parameters.query.emplace_back(key, "").second) = std::move(list);
    }
  }
  parameters.query.insert(parameters.query.end(), request.query.begin(), request.query.end());
  MANX_ASSIGN(entry.resolve, ResolveOptionsOf(parameters));
  return entry;
}

Result<std::vector<Entry>> ReadEntries(const net::Request& request, const Limits& limits) {
  std::string_view text = request.body.view();
  if (Trim(text).empty()) return Refuse(kValidation, "Validation Failed: 1: no requests added;");
  if (!text.ends_with('\n'))
    return Refuse(kIllegalArgument, "The msearch request must be terminated by a newline [\\n]");
  std::vector<Entry> entries;
  while (!Trim(text).empty()) {
    if (entries.size() == kSearchesMax)
      return Refuse(kIllegalArgument, "_msearch takes at most {} searches", kSearchesMax);
    MANX_ASSIGN(Entry entry, ReadHeader(TakeLine(text), request, limits));
    if (!text.empty()) entry.body = TakeLine(text);
    if (entry.body.empty()) return Refuse(kIllegalArgument, "search {} has a header but no body", entries.size() + 1);
    entries.push_back(std::move(entry));
  }
  return entries;
}

Status SearchOne(const SearchRun::Shared& shared, const net::Request& request, const Caller& caller, const Entry& entry,
                 Stopwatch& watch, ReadReply& reply) {
  SearchRun run(shared, caller, entry.body, watch, Blocking::kAllowed);
  MANX_TRY(run.Open(entry.indexes, entry.resolve));
  const auto adjust = [&](SearchOptions& options) { return ReadSearchParameters(request, options); };
  MANX_ASSIGN(const SearchPlan plan, run.Plan(Buffer(entry.body), {.adjust = adjust}));
  MANX_TRY(run.Search(plan, {.status = 200}, reply.body));
  reply.times += run.times();
  return {};
}

// A malformed search, or a caller without the right to it, is a fault of the request and not of one entry.
bool FailsAll(const Error& error) {
  const std::string_view type = Describe(error).type;
  return type == kParsing.type || type == kJsonParse.type || error.code == ErrorCode::kForbidden;
}

}  // namespace

Result<ReadReply> MultiSearch(const SearchRun::Shared& shared, const net::Request& request, const Stopwatch& watch) {
  MANX_ASSIGN(const Caller caller, CallerOf(request));
  MANX_ASSIGN(const std::vector<Entry> entries, ReadEntries(request, shared.api.limits));
  const auto start = std::chrono::steady_clock::now();
  ReadReply reply;
  Buffer& out = reply.body;
  out.Append(R"({"took":0)");
  const std::size_t took_position = out.size() - 1;
  out.Append(R"(,"responses":[)");
  for (const Entry& entry : entries) {
    if (&entry != entries.data()) out.Append(',');
    const std::size_t mark = out.size();
    Stopwatch own = watch.Anew();
    Status status;
    if (std::chrono::steady_clock::now() - start > kTimeMax) {
      status = Refuse(kRejected, "the searches before this one took over {} seconds; send it again", kTimeMax.count());
    } else if (mark > shared.api.config.body_bytes_max) {
      status = Refuse(kSearchPhase, "the answer is larger than {} bytes; send fewer searches",
                      shared.api.config.body_bytes_max);
    } else {
      status = opensearch::WithCurrent(shared.api.catalog, [&] {
        out.Truncate(mark);
        return SearchOne(shared, request, caller, entry, own, reply);
      });
    }
    if (status) continue;
    if (FailsAll(status.error())) return Failure(std::move(status.error()));
    out.Truncate(mark);
    JsonWriter json(out);
    WriteError(status.error(), json.BeginObject().Key("error"));
    json.Key("status").Int(StatusOf(status.error())).EndObject();
  }
  out.Append("]}");
  FillInTook(out, took_position, std::chrono::steady_clock::now() - request.started);
  return reply;
}

}  // namespace manx::search
