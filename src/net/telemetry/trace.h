#pragma once

#include <cstdint>
#include <string>

#include "net/http.h"

namespace manx::net {

// Who a request is, for logs and for W3C Trace Context.
struct Trace {
  // Joins the trace of a valid `traceparent` and follows its choice. Otherwise it starts one, sampled by `share`.
  static Trace Of(const Request& request, double share);

  [[nodiscard]] std::string TraceIdText() const;
  // The caller's X-Request-Id if it is a plain one, and otherwise the span's id.
  void AppendRequestId(Buffer& out) const;
  [[nodiscard]] std::string RequestId() const;

  std::uint64_t high = 0;  // This and the next are the trace's id.
  std::uint64_t low = 0;
  std::uint64_t span = 0;
  std::uint64_t parent = 0;  // 0 for none.
  bool sampled = false;
  std::string state;  // `tracestate`, of a sampled trace.
  std::string given_id;
};

// Never 0.
std::uint64_t NewSpanId();
std::string SpanIdText(std::uint64_t id);

}  // namespace manx::net
