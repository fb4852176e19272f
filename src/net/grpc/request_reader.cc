#include "net/grpc/request_reader.h"

#include <algorithm>
#include <array>
#include <limits>

#include "base/text.h"
#include "net/refusal.h"

namespace manx::net::grpc {
namespace {

// What HTTP/2 adds to each header's name and value when it sizes a list of them.
constexpr std::size_t kHeaderOverheadBytes = 32;
constexpr std::size_t kProtobufBytesMax = std::numeric_limits<int>::max();
constexpr std::array<std::string_view, 9> kKeptHeaders{"host",         "authorization", "origin",
                                                       "content-type", "grpc-timeout",  "grpc-encoding",
                                                       "traceparent",  "tracestate",    "x-request-id"};

bool IsGrpcOfProtobuf(std::string_view content_type) {
  const std::string_view type = Trim(content_type.substr(0, content_type.find(';')));
  return EqualsIgnoringCase(type, "application/grpc") || EqualsIgnoringCase(type, "application/grpc+proto");
}

Outcome NotOneMessage() { return {StatusCode::kUnimplemented, "this method takes exactly one message"}; }

}  // namespace

std::size_t RequestBytesMax(const Site& site, const Method& method) {
  return std::min({site.options.limits.body_bytes_max, method.request_bytes_max, kProtobufBytesMax});
}

Error RequestTooLarge(const Site& site, const Method& method) {
  const std::size_t bytes_max = RequestBytesMax(site, method);
  return {ErrorCode::kTooLarge,
          fmt::format("the message is larger than {} bytes ({}); send it in smaller parts", bytes_max,
                      bytes_max == method.request_bytes_max ? "this method's limit" : "limits.body_bytes_max")};
}

void RequestReader::AddHeader(std::string_view name, std::string_view value) {
  header_bytes_ += name.size() + value.size() + kHeaderOverheadBytes;
  if (header_bytes_ > site_.options.limits.header_bytes_max) return;
  if (name == ":method") {
    head_.method = value;
  } else if (name == ":path") {
    head_.path = value;
  } else if (name == ":authority") {
    head_.headers.emplace_back("host", value);
  } else if (std::ranges::find(kKeptHeaders, name) != kKeptHeaders.end()) {
    head_.headers.emplace_back(name, value);
  }
}

std::optional<Outcome> RequestReader::CheckProtocol() const {
  if (const std::size_t bytes_max = site_.options.limits.header_bytes_max; header_bytes_ > bytes_max) {
    return Outcome{StatusCode::kResourceExhausted,
                   fmt::format("the metadata is larger than {} bytes (limits.header_bytes_max)", bytes_max)};
  }
  if (head_.method != "POST") return Outcome{StatusCode::kInternal, "this port speaks gRPC, which uses POST", 405};
  if (const std::string_view type = head_.Header("content-type"); !IsGrpcOfProtobuf(type)) {
    return Outcome{StatusCode::kInternal, "the content-type must be application/grpc, not " + Quote(type), 415};
  }
  return std::nullopt;
}

std::optional<Outcome> RequestReader::Admit() {
  const Methods& methods = site_.grpc_methods();
  if (const auto found = std::ranges::find(methods, head_.path, &Method::path); found != methods.end()) {
    method_ = &*found;
  }
  if (auto refusal = CheckProtocol()) return refusal;
  const auto scope = method_ != nullptr ? std::optional(method_->scope) : std::nullopt;
  if (auto refusal = site_.options.gate.Check(head_, scope)) {
    if (refusal->status == 429) return Outcome{StatusCode::kResourceExhausted, std::move(refusal->message)};
    return Outcome{refusal->status == 401 ? StatusCode::kUnauthenticated : StatusCode::kPermissionDenied,
                   std::move(refusal->message)};
  }
  if (method_ == nullptr) return Outcome{StatusCode::kUnimplemented, "there is no method " + Quote(head_.path)};
  if (!site_.ready && scope != Scope::kOpen) return Outcome{StatusCode::kUnavailable, std::string(Site::kStarting)};
  if (const std::string_view timeout = head_.Header("grpc-timeout"); !timeout.empty()) {
    timeout_ = ParseTimeout(timeout);
    if (!timeout_) {
      return Outcome{StatusCode::kInternal,
                     fmt::format("the grpc-timeout {} is not a number and a unit, such as 250m", Quote(timeout))};
    }
  }
  return std::nullopt;
}

std::optional<Outcome> RequestReader::ReadPrefix() {
  if (prefix_[0] != 0) {
    const std::string_view encoding = head_.Header("grpc-encoding");
    if (prefix_[0] != 1 || encoding.empty() || encoding == "identity") {
      return Outcome{StatusCode::kInternal, "the message's first byte must be 0, or 1 with a grpc-encoding"};
    }
    if (encoding != "gzip") {
      return Outcome{StatusCode::kUnimplemented,
                     fmt::format("the grpc-encoding {} is not supported; use gzip or none", Quote(encoding))};
    }
    message_.gzip = true;
  }
  for (const char byte : prefix_.substr(1)) message_bytes_ = message_bytes_ << 8 | static_cast<unsigned char>(byte);
  if (message_bytes_ > RequestBytesMax(site_, *method_)) return Outcome::Of(RequestTooLarge(site_, *method_));
  return std::nullopt;
}

std::optional<Outcome> RequestReader::AddBytes(std::string_view bytes) {
  if (prefix_.size() < kPrefixBytes) {
    const std::string_view part = bytes.substr(0, kPrefixBytes - prefix_.size());
    prefix_ += part;
    bytes.remove_prefix(part.size());
    if (prefix_.size() < kPrefixBytes) return std::nullopt;
    if (auto refusal = ReadPrefix()) return refusal;
  }
  if (bytes.size() > message_bytes_ - message_.bytes.size()) return NotOneMessage();
  // The length is only a claim: memory grows with the bytes that have arrived.
  if (!message_.lease.Grow(bytes.size())) return Outcome{StatusCode::kUnavailable, NoRoomForBody().message};
  message_.bytes.Append(bytes);
  return std::nullopt;
}

std::optional<Outcome> RequestReader::End() const {
  if (prefix_.empty()) return NotOneMessage();
  if (prefix_.size() < kPrefixBytes || message_.bytes.size() < message_bytes_) {
    return Outcome{StatusCode::kInternal, "the request ended in the middle of its message"};
  }
  return std::nullopt;
}

}  // namespace manx::net::grpc
