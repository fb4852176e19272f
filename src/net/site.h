#pragma once

#include <atomic>
#include <optional>
#include <string_view>

#include "base/limits.h"
#include "base/metrics.h"
#include "base/work_pool.h"
#include "net/byte_budget.h"
#include "net/gate.h"
#include "net/grpc/call.h"
#include "net/http.h"
#include "net/refusal.h"
#include "net/request_parser.h"
#include "net/server.h"
#include "net/telemetry/telemetry.h"

namespace manx::net {

// What all of a server's connections share. Safe to use from any thread.
class Site {
 public:
  struct Admission {
    const Route* route = nullptr;  // Set whenever one matches, even if the request is refused.
    std::optional<Refusal> refusal;
  };

  static constexpr std::string_view kStarting = "the server is still loading its data; try again";

  // Adds /health, /ready, /metrics and /admin/routes to the routes, and the health service to the methods.
  Site(ServerOptions server_options, Router routes, grpc::Methods methods, Metrics& registry);

  // Everything that can be decided from the head alone. Fills in the request's parameters and caller.
  [[nodiscard]] Admission Admit(Request& request, const Framing& framing) const;

  [[nodiscard]] std::size_t BodyBytesMax(const Route& route) const {
    return route.body_bytes_max > 0 ? route.body_bytes_max : options.limits.body_bytes_max;
  }
  Telemetry& telemetry() { return telemetry_; }
  [[nodiscard]] const Router& router() const { return router_; }
  [[nodiscard]] const grpc::Methods& grpc_methods() const { return grpc_methods_; }

  const ServerOptions options;
  Metrics& metrics;
  std::atomic<bool> ready = false;
  std::atomic<bool> stopping = false;
  ByteBudget bodies;
  ByteBudget replies;
  Counter& slow_readers;
  Gauge& event_streams;
  std::size_t event_streams_max = 0;  // Set before the loops start.
  WorkPool pool;                      // For gzip and /metrics.

 private:
  [[nodiscard]] std::optional<Refusal> Check(Request& request, const Framing& framing, const Route* route) const;

  Router router_;
  grpc::Methods grpc_methods_;
  Route preflight_;
  Telemetry telemetry_;  // What it has queued points into the routes.
};

}  // namespace manx::net
