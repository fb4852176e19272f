#include "search/api/scroll_request.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "search/dsl/reading.h"
#include "search/index/names.h"

namespace manx::search {
namespace {

using std::chrono::milliseconds;

constexpr std::size_t kBodyBytesMax = std::size_t{4} << 20;  // Its query is kept.

Result<milliseconds> ReadLifetime(std::string_view text) {
  MANX_ASSIGN(const std::int64_t millis, dsl::ReadMillis(text, "scroll"));
  if (millis > kScrollLifetimeMax.count())
    return Refuse(kIllegalArgument, "[scroll] may be at most 1d, found [{}]", text);
  return milliseconds(millis);
}

// The body's keys replace the URL's.
struct ScrollRequest {
  std::vector<std::string> ids;
  std::optional<std::string> lifetime;
};

Result<ScrollRequest> ReadScrollRequest(const net::Request& request, const Limits& limits) {
  ScrollRequest read;
  for (const std::string_view id : SplitList(request.Query("scroll_id").value_or(request.Parameter("scroll_id")))) {
    read.ids.emplace_back(id);
  }
  read.lifetime = request.Query("scroll");
  if (Trim(request.body.view()).empty()) return read;
  MANX_ASSIGN(const Json root, ParseBody(request.body, limits));
  MANX_ASSIGN(const dsl::JsonObject body, dsl::ObjectOf(root, "request body"));
  for (const auto [key, value] : body) {
    if (key == "scroll_id") {
      MANX_ASSIGN(read.ids, dsl::TextsOf(value, key));
    } else if (key == "scroll" && request.method != "DELETE") {
      MANX_ASSIGN(read.lifetime, dsl::TextOf(value, key));
    } else {
      return Refuse(kIllegalArgument, "Unknown parameter [{:.100}] in request body", key);
    }
  }
  return read;
}

}  // namespace

Result<milliseconds> ReadScrollStart(const net::Request& request) {
  if (request.body.size() > kBodyBytesMax) {
    return Refuse(kIllegalArgument, "the body of a search with [scroll] may have at most {} bytes", kBodyBytesMax);
  }
  return ReadLifetime(request.Query("scroll").value_or(""));
}

Status CheckScrollable(const SearchPlan& plan) {
  const SearchOptions& options = plan.options;
  const std::string_view fault = options.from > 0      ? "using [from]"
                                 : options.size == 0   ? "a [size] of 0"
                                 : !plan.after.empty() ? "using [search_after]"
                                 : options.total_max.value_or(kEveryMatch) != kEveryMatch
                                     ? "limiting [track_total_hits]"
                                     : "";
  if (fault.empty()) return {};
  return Refuse(kValidation, "Validation Failed: 1: {} is not allowed in a scroll context;", fault);
}

Result<NextPageRequest> NextPageRequest::Read(const net::Request& request, const Limits& limits) {
  NextPageRequest read;
  MANX_ASSIGN(read.caller, CallerOf(request));
  MANX_ASSIGN(ScrollRequest asked, ReadScrollRequest(request, limits));
  if (asked.ids.size() != 1) return Refuse(kValidation, "Validation Failed: 1: one [scroll_id] is needed;");
  read.id = std::move(asked.ids.front());
  if (asked.lifetime) {
    MANX_ASSIGN(read.lifetime, ReadLifetime(*asked.lifetime));
  }
  MANX_ASSIGN(read.total_as_number, BoolParameter(request, "rest_total_hits_as_int", false));
  return read;
}

Failure NextPageRequest::Missing() const {
  return Refuse(kContextMissing, "No search context found for id [{:.100}]", id);
}

Result<ClearRequest> ClearRequest::Read(const net::Request& request, const Limits& limits) {
  MANX_ASSIGN(Caller caller, CallerOf(request));
  MANX_ASSIGN(ScrollRequest asked, ReadScrollRequest(request, limits));
  if (asked.ids.empty()) return Refuse(kValidation, "Validation Failed: 1: no scroll ids specified;");
  std::ranges::sort(asked.ids);
  const bool all = std::ranges::binary_search(asked.ids, "_all");
  return ClearRequest{request, std::move(caller), std::move(asked.ids), all};
}

bool ClearRequest::Covers(const std::string& id, std::string_view user, std::string_view key) const {
  if (!caller.user.empty() && caller.user != user) return false;
  if (!all) return std::ranges::binary_search(ids, id);
  return key == request.caller || request.HasScope(net::Scope::kAdmin);
}

ReadReply ClearRequest::Reply(std::size_t freed) const {
  ReadReply reply{.status = freed > 0 || all ? 200 : 404};
  JsonWriter json(reply.body);
  json.BeginObject().Key("succeeded").Bool(true).Key("num_freed").Int(static_cast<std::int64_t>(freed)).EndObject();
  return reply;
}

}  // namespace manx::search
