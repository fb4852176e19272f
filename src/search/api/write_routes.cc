#include "search/api/write_routes.h"

#include <array>
#include <chrono>

#include "base/json_reader.h"
#include "search/fault.h"
#include "search/index/settings.h"

namespace manx::search {
namespace {

constexpr std::array<std::string_view, 3> kTimeouts{"timeout", "master_timeout", "cluster_manager_timeout"};
constexpr std::string_view kActiveShards = "wait_for_active_shards";

Status CheckWaits(const net::Request& request) {
  for (const std::string_view name : kTimeouts) {
    if (const auto text = request.Query(name)) MANX_TRY(ParseTimeValue(*text));
  }
  const std::string_view copies = request.Query(kActiveShards).value_or("1");
  if (copies == "0" || copies == "1" || copies == "all") return {};
  return Refuse(kIllegalArgument, "an index has one copy, so [{}] must be 0, 1 or all", kActiveShards);
}

}  // namespace

void AddPooledEndpoint(net::Router& router, const WriteContext& context, WorkPool& pool, Endpoint endpoint,
                       PooledHandler handler) {
  endpoint.parameters.insert(endpoint.parameters.end(), kTimeouts.begin(), kTimeouts.end());
  endpoint.parameters.push_back(kActiveShards);
  AddEndpoint(router, context, endpoint, [context, &pool, handler](const net::ExchangePtr& exchange) -> Status {
    MANX_TRY(CheckWaits(exchange->request()));
    net::Offload(pool, exchange, [context, handler, exchange] {
      const Status done = context.catalog.Sync().and_then([&] { return handler(context, exchange); });
      if (!done) exchange->Fail(done.error());
      ReleaseJson();
    });
    return {};
  });
}

Result<std::vector<IndexPtr>> IndexesOf(const Directory& directory, const net::Request& request) {
  MANX_ASSIGN(const ResolveOptions options, ResolveOptionsOf(request));
  return directory.Resolve(request.Parameter("index"), options);
}

std::int64_t Took(const net::Request& request) {
  return (std::chrono::steady_clock::now() - request.started) / std::chrono::milliseconds(1);
}

Status Acknowledge(net::Exchange& exchange) {
  ReplyJson(exchange, Buffer(R"({"acknowledged":true})"));
  return {};
}

}  // namespace manx::search
