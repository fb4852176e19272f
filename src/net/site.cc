#include "net/site.h"

#include "base/text.h"
#include "net/grpc/health.h"

namespace manx::net {
namespace {

Response Healthy() { return {.body = Buffer(R"({"status":"ok"})")}; }

bool AnswersWhileStarting(const Route* route) {
  return route != nullptr && (route->pattern == "/health" || route->pattern == "/metrics");
}

std::optional<Scope> ScopeNeeded(const Request& request, const Route* route) {
  if (route == nullptr) return std::nullopt;
  return route->has_own_credential && route->has_own_credential(request) ? Scope::kOpen : route->scope;
}

// Protocols with a credential of their own may send it as X-API-Key, and so may a key that stands in for it.
void AcceptApiKeyHeader(Request& request, const Route* route) {
  if (route == nullptr || !route->has_own_credential || !request.Header("Authorization").empty()) return;
  const std::string_view secret = request.Header("X-API-Key");
  if (!secret.empty()) request.headers.emplace_back("Authorization", fmt::format("Bearer {}", secret));
}

}  // namespace

Site::Site(ServerOptions server_options, Router routes, grpc::Methods methods, Metrics& registry)
    : options(std::move(server_options)),
      metrics(registry),
      bodies(options.limits.bodies_bytes_max,
             metrics.GetGauge("manx_http_body_bytes", "Bytes of requests' bodies held in memory.")),
      replies(options.limits.replies_bytes_max,
              metrics.GetGauge("manx_http_reply_bytes", "Bytes of large replies that wait for their readers.")),
      slow_readers(metrics.GetCounter("manx_http_slow_readers_total", "Clients cut off for not reading a reply.")),
      event_streams(metrics.GetGauge("manx_http_event_streams", "Open streams of server-sent events.")),
      pool("http", options.threads, options.limits.queued_max, metrics),
      router_(std::move(routes)),
      grpc_methods_(std::move(methods)),
      preflight_{"OPTIONS", "preflight", Scope::kOpen,
                 [](const ExchangePtr& exchange) { exchange->Reply(Gate::PreflightResponse(exchange->request())); }},
      telemetry_(options.telemetry, metrics) {
  grpc::AddHealth(grpc_methods_, [this] { return ready && !stopping; });
  router_.Add({"GET", "/health", Scope::kOpen, [](const ExchangePtr& exchange) { exchange->Reply(Healthy()); }});
  router_.Add({"GET", "/ready", Scope::kOpen, [this](const ExchangePtr& exchange) {
                 if (!stopping) return exchange->Reply(Healthy());
                 exchange->Fail({ErrorCode::kUnavailable, "the server is stopping"});
               }});
  router_.Add({"GET", "/admin/routes", Scope::kAdmin,
               [this](const ExchangePtr& exchange) { exchange->Reply({.body = router_.Describe()}); }});
  router_.Add({"GET", "/metrics", Scope::kRead, [this](const ExchangePtr& exchange) {
                 const bool is_fine = exchange->request().Query("buckets") == "fine";
                 Offload(pool, exchange,
                         [this, exchange, buckets = is_fine ? Metrics::Buckets::kFine : Metrics::Buckets::kUsual] {
                           exchange->Reply({.content_type = "text/plain; version=0.0.4; charset=utf-8",
                                            .body = Buffer(metrics.Render(buckets))});
                         });
               }});
}

Site::Admission Site::Admit(Request& request, const Framing& framing) const {
  if (Gate::IsPreflight(request)) return {&preflight_, options.gate.CheckPreflight(request)};
  const Route* route = router_.Match(request);
  return {route, Check(request, framing, route)};
}

std::optional<Refusal> Site::Check(Request& request, const Framing& framing, const Route* route) const {
  AcceptApiKeyHeader(request, route);
  // Routes that make URLs learn the scheme as they do from a proxy.
  if (options.tls) request.headers.emplace_back("X-Forwarded-Proto", "https");
  const bool admits_end_users = route != nullptr && route->admits_end_users;
  if (auto refusal = options.gate.Check(request, ScopeNeeded(request, route), admits_end_users)) return refusal;
  if (!ready && !AnswersWhileStarting(route)) return Refusal{503, std::string(kStarting)};
  if (route == nullptr) {
    const std::string methods = router_.MethodsOf(request.path);
    if (methods.empty()) return Refusal{404, fmt::format("there is no route {}", Quote(request.path))};
    return Refusal{405,
                   fmt::format("{} takes {}, not {}", Quote(request.path), methods, Quote(request.method)),
                   {{"Allow", methods}}};
  }
  if (framing.body_bytes > BodyBytesMax(*route)) return BodyTooLarge(BodyBytesMax(*route), options.limits);
  if (route->handler) {
    if (framing.body_bytes > 0 && !bodies.HasRoomFor(framing.body_bytes)) return NoRoomForBody();
  } else if (framing.gzip) {
    return Refusal{415, "this route takes no Content-Encoding", {{"Accept-Encoding", "identity"}}};
  }
  return std::nullopt;
}

}  // namespace manx::net
