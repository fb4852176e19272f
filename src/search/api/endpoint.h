// What every route under /search shares.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/limits.h"
#include "base/metrics.h"
#include "base/result.h"
#include "base/work_pool.h"
#include "net/http.h"
#include "search/config.h"
#include "search/index/catalog.h"
#include "search/permissions.h"

namespace simdjson::dom {
class element;
}

namespace manx::search {

inline constexpr std::string_view kUserHeader = "Manx-User";

class ViewMaker;

// What it names outlives the routes.
struct ApiContext {
  Catalog& catalog;
  ViewMaker& views;
  const Permissions& permissions;
  const Config& config;
  const Clock& clock;
  const Limits& limits;
  WorkPool& pool;  // For the reads that cannot be done on an event loop.
  Metrics& metrics;
};

// Its texts are literals.
struct Endpoint {
  std::vector<std::string_view> methods;   // GET also answers HEAD.
  std::vector<std::string_view> patterns;  // Without "/search": "/{index}/_search".
  net::Scope scope = net::Scope::kAdmin;
  // The URL parameters that it takes, beside `pretty`, `human`, `error_trace` and `filter_path`.
  std::vector<std::string_view> parameters = {};
  bool takes_body = false;
  bool admits_end_users = false;  // Those with a JWT. The handler must then go through CallerOf() and a View.
};

// Adds a route for each method and pattern. Before `handler` runs on an event loop, an unknown URL parameter or an
// unwanted body has got 400, and a body that is not JSON by its Content-Type 406. A handler that returns an error must
// not have replied.
void AddEndpoint(net::Router& router, const ApiContext& context, const Endpoint& endpoint,
                 const std::function<Status(const net::ExchangePtr&)>& handler);

// From the JWT, `Manx-User` or `Manx-Unrestricted`.
Result<Caller> CallerOf(const net::Request& request);

// URL parameters. `?name` alone is true.
Result<bool> BoolParameter(const net::Request& request, std::string_view name, bool absent);
Result<std::optional<std::int64_t>> IntParameter(const net::Request& request, std::string_view name);
// Reads `ignore_unavailable`, `allow_no_indices` and `expand_wildcards`, and sets `only_protected` for an end user.
Result<ResolveOptions> ResolveOptionsOf(const net::Request& request);
// `parameters`, and those that ResolveOptionsOf() reads.
std::vector<std::string_view> WithResolving(std::vector<std::string_view> parameters = {});

// As ParseJson(), but failures are kJsonParse, and a key that comes twice is one.
Result<simdjson::dom::element> ParseBody(const Buffer& body, const Limits& limits);

// Sends `body` after applying `filter_path` and `pretty`; with neither it is not looked at. With either, the work grows
// with the body, and the calling thread's last ParseJson() result stays valid.
void ReplyJson(net::Exchange& exchange, Buffer body, int status = 200, net::Pairs headers = {});

}  // namespace manx::search
