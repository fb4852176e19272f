#include "net/shard.h"

#include <algorithm>
#include <exception>
#include <vector>

#include "base/logging.h"
#include "net/connection.h"

namespace manx::net {
namespace {
using Names = std::pair<std::string_view, std::string_view>;

constexpr Duration kSweepPeriod = std::chrono::milliseconds(100);

// Labels come from the routes alone, so that clients cannot multiply the series.
Labels LabelsOf(const Route* route) {
  return {{"route", route != nullptr ? route->pattern : "none"}, {"method", route != nullptr ? route->method : "none"}};
}
}  // namespace

Shard::Shard(Site& site, std::size_t index)
    : site_(site),
      open_(site.metrics.GetGauge("manx_http_connections", "Open connections.", {{"loop", std::to_string(index)}})),
      shed_(site.metrics.GetCounter("manx_http_shed_total", "Requests refused because their loop was behind.")),
      grpc_(site),
      loop_(fmt::format("loop-{}", index)) {
  Histogram& lags = site.metrics.GetHistogram("manx_loop_lag_seconds", "How long a ready socket waits for its loop.",
                                              {{"loop", std::to_string(index)}});
  probe_ = std::make_shared<LagProbe>(loop_, site.options.limits.queue_wait_max, lags);
  loop_.Post([this] {
    probe_->Start();
    Sweep();
  });
}

Shard::~Shard() { Stop(); }  // NOLINT(bugprone-exception-escape): only when memory has run out.

void Shard::Adopt(int descriptor, bool from_loopback, bool admitted) {
  ++(admitted ? admitted_ : turned_away_);
  open_.Add(1);
  loop_.Post([=, this] {
    std::shared_ptr<Connection> connection;
    try {
      connection = std::make_shared<Connection>(site_, *this, descriptor, from_loopback);
    } catch (const std::exception& exception) {
      Release(admitted);
      return LogWarning("dropped a connection: {}", exception.what());
    }
    connections_.emplace(connection, admitted);
    admitted ? connection->Start() : connection->TurnAway();
  });
}

void Shard::Stop() {
  loop_.Post([this] {
    while (!connections_.empty()) std::shared_ptr(connections_.begin()->first)->Close();
    grpc_.CloseAll();
    probe_->Close();
  });
  loop_.Stop();
}

void Shard::Remove(const std::shared_ptr<Connection>& connection) {
  Release(connections_.extract(connection).mapped());
}

void Shard::Release(bool admitted) {
  --(admitted ? admitted_ : turned_away_);
  open_.Add(-1);
}

bool Shard::Sheds(const Route& route, SteadyTime now) {
  if (!probe_->Refuses(admitted_, now)) return false;
  // Operators must still be able to look, and to act.
  if (route.scope == Scope::kAdmin || route.pattern == "/health" || route.pattern == "/ready" ||
      route.pattern == "/metrics")
    return false;
  shed_.Add();
  return true;
}

void Shard::Count(const OutgoingReply& reply, std::chrono::nanoseconds duration) {
  const Route* route = reply.route;
  const int status = reply.response.status;
  if (Telemetry& telemetry = site_.telemetry(); telemetry.Wants(reply.trace, status >= 400)) {
    const auto [method, pattern] = route == nullptr ? Names("_OTHER", "") : Names(route->method, route->pattern);
    telemetry.Record({reply.trace, method, pattern, status, status >= 500, reply.timeline, duration}, status >= 400);
  }
  auto series = series_.find({route, status});
  if (series == series_.end()) {
    Labels labels = LabelsOf(route);
    Histogram& durations = site_.metrics.GetHistogram("manx_http_request_duration_seconds",
                                                      "From a request's first byte until its reply is ready.", labels);
    labels.emplace_back("status", std::to_string(status));
    Counter& requests = site_.metrics.GetCounter("manx_http_requests_total", "Requests answered.", labels);
    series = series_.emplace(std::pair(route, status), Series{requests, durations}).first;
  }
  series->second.requests.Add();
  series->second.durations.Record(duration);
  // Every request has `read`, and a route with no other phase has nothing to break down.
  if (reply.timeline.phases().size() < 2) return;
  auto& known = series->second.phases;
  for (const auto& [name, length] : reply.timeline.phases()) {
    auto phase = std::ranges::find(known, name, &std::pair<std::string_view, Histogram*>::first);
    if (phase == known.end()) {
      Labels labels = LabelsOf(route);
      labels.emplace_back("phase", name);
      phase = known.emplace(
          phase, name,
          &site_.metrics.GetHistogram("manx_http_phase_duration_seconds", "The phases of Server-Timing.", labels));
    }
    phase->second->Record(length);
  }
}

void Shard::Sweep() {
  loop_.After(kSweepPeriod, [this] { Sweep(); });
  const SteadyTime now = SteadyNow();
  std::vector<std::shared_ptr<Connection>> overdue;
  for (const auto& [connection, admitted] : connections_) {
    if (connection->IsOverdue(now)) overdue.push_back(connection);
  }
  for (const auto& connection : overdue) connection->TimeOut();
  grpc_.Sweep(now);
}

}  // namespace manx::net
