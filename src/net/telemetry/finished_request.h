#pragma once

#include <chrono>
#include <span>
#include <string_view>

#include "base/buffer.h"
#include "base/time.h"
#include "net/reply.h"
#include "net/telemetry/trace.h"

namespace manx::net {

// It holds no path, query or header, since those may be secret. Its views are the routes' own, or literals.
struct FinishedRequest {
  Trace trace;
  std::string_view method;  // Empty for gRPC.
  std::string_view route;   // Empty when none matched.
  int status = 0;           // HTTP's, or gRPC's.
  bool failed = false;      // By the server's fault.
  Timeline timeline{SteadyTime()};
  std::chrono::nanoseconds duration{};
  Time ended;
};

void LogRequest(const FinishedRequest& request);

// An OTLP ExportTraceServiceRequest as JSON: a server span for each request, and within it one for each phase.
Buffer OtlpBody(std::string_view service_name, std::span<const FinishedRequest> requests);

}  // namespace manx::net
