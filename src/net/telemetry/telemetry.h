#pragma once

#include <memory>

#include "base/metrics.h"
#include "net/http.h"
#include "net/telemetry/config.h"
#include "net/telemetry/finished_request.h"

namespace manx::net {

// Logs requests and exports their spans, each from a thread of its own, so that no request waits for a slow log or
// collector. What does not fit their queues is dropped and counted. Safe to call from any thread.
class Telemetry {
 public:
  Telemetry(TelemetryConfig config, Metrics& metrics);
  // Hands on what is queued, giving the collector two seconds.
  ~Telemetry();

  [[nodiscard]] Trace Identify(const Request& request) const { return Trace::Of(request, spans_ ? config_.sample : 0); }
  // Whether Record() would do anything. `is_error` covers the client's faults too.
  [[nodiscard]] bool Wants(const Trace& trace, bool is_error) const {
    return Logs(is_error) || (spans_ && trace.sampled);
  }
  // Fills in `request.ended`.
  void Record(FinishedRequest request, bool is_error);

 private:
  class Outlet;

  [[nodiscard]] bool Logs(bool is_error) const {
    return log_ && (is_error || config_.logged == TelemetryConfig::Logged::kAll);
  }

  const TelemetryConfig config_;
  std::unique_ptr<Outlet> log_;
  std::unique_ptr<Outlet> spans_;
};

}  // namespace manx::net
