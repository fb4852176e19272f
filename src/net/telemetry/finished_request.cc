#include "net/telemetry/finished_request.h"

#include <fmt/format.h>

#include "base/json_writer.h"
#include "base/logging.h"

namespace manx::net {
namespace {

constexpr int kInternalKind = 1;
constexpr int kServerKind = 2;
constexpr int kErrorStatus = 2;

double Millis(std::chrono::nanoseconds length) {
  return static_cast<double>(length / std::chrono::microseconds(1)) / 1000;
}

std::string NameOf(const FinishedRequest& request) {
  if (request.route.empty()) return "a request for no route";
  return request.method.empty() ? std::string(request.route.substr(request.route.starts_with('/') ? 1 : 0))
                                : fmt::format("{} {}", request.method, request.route);
}

void Attribute(JsonWriter& json, std::string_view key, std::string_view value, std::string_view type = "stringValue") {
  json.BeginObject().Key("key").String(key).Key("value").BeginObject().Key(type).String(value).EndObject().EndObject();
}

// Leaves the object open.
void BeginSpan(JsonWriter& json, const Trace& trace, std::uint64_t id, std::uint64_t parent,
               std::chrono::nanoseconds start, std::chrono::nanoseconds length) {
  json.BeginObject().Key("traceId").String(trace.TraceIdText()).Key("spanId").String(SpanIdText(id));
  if (parent != 0) json.Key("parentSpanId").String(SpanIdText(parent));
  if (!trace.state.empty()) json.Key("traceState").String(trace.state);
  json.Key("startTimeUnixNano").String(std::to_string(start.count()));
  json.Key("endTimeUnixNano").String(std::to_string((start + length).count()));
}

void WriteSpans(JsonWriter& json, const FinishedRequest& request) {
  const Trace& trace = request.trace;
  std::chrono::nanoseconds start = request.ended.time_since_epoch() - request.duration;
  BeginSpan(json, trace, trace.span, trace.parent, start, request.duration);
  json.Key("name").String(NameOf(request)).Key("kind").Int(kServerKind).Key("attributes").BeginArray();
  if (request.method.empty()) {
    Attribute(json, "rpc.system", "grpc");
    Attribute(json, "rpc.grpc.status_code", std::to_string(request.status), "intValue");
  } else {
    Attribute(json, "http.request.method", request.method);
    if (!request.route.empty()) Attribute(json, "http.route", request.route);
    Attribute(json, "http.response.status_code", std::to_string(request.status), "intValue");
  }
  Attribute(json, "manx.request_id", trace.RequestId());
  json.EndArray();
  if (request.failed) json.Key("status").BeginObject().Key("code").Int(kErrorStatus).EndObject();
  json.EndObject();
  for (const auto& [name, length] : request.timeline.phases()) {
    BeginSpan(json, trace, NewSpanId(), trace.span, start, length);
    json.Key("name").String(name).Key("kind").Int(kInternalKind).EndObject();
    start += length;
  }
}

}  // namespace

void LogRequest(const FinishedRequest& request) {
  std::vector<LogField> fields{{"request_id", request.trace.RequestId()},
                               {"trace_id", request.trace.TraceIdText()},
                               {request.method.empty() ? "grpc_status" : "status", std::int64_t{request.status}},
                               {"duration_ms", Millis(request.duration)}};
  for (const auto& [name, length] : request.timeline.phases())
    fields.push_back({fmt::format("{}_ms", name), Millis(length)});
  WriteLog(request.failed ? "warning" : "info", NameOf(request), fields, request.ended);
}

Buffer OtlpBody(std::string_view service_name, std::span<const FinishedRequest> requests) {
  Buffer body;
  JsonWriter json(body);
  json.BeginObject().Key("resourceSpans").BeginArray().BeginObject();
  json.Key("resource").BeginObject().Key("attributes").BeginArray();
  Attribute(json, "service.name", service_name);
  Attribute(json, "service.version", MANX_VERSION);
  json.EndArray().EndObject().Key("scopeSpans").BeginArray().BeginObject();
  json.Key("scope").BeginObject().Key("name").String("manx").EndObject().Key("spans").BeginArray();
  for (const FinishedRequest& request : requests) WriteSpans(json, request);
  json.EndArray().EndObject().EndArray().EndObject().EndArray().EndObject();
  return body;
}

}  // namespace manx::net
