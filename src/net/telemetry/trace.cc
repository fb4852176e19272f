#include "net/telemetry/trace.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/entropy.h"
#include "base/random.h"

namespace manx::net {
namespace {

constexpr std::size_t kIdDigits = 16;
constexpr std::size_t kGivenIdBytesMax = 128;
constexpr std::size_t kStateBytesMax = 512;
constexpr std::string_view kDigits = "0123456789abcdef";

void WriteHex(std::uint64_t id, char* out) {
  for (std::size_t i = kIdDigits; i-- > 0; id >>= 4) out[i] = kDigits[id & 15];
}

// VERSION-TRACE-PARENT-FLAGS. A later version may add more behind a dash.
std::optional<Trace> ReadParent(std::string_view text) {
  constexpr std::string_view kShape = "xx-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-xxxxxxxxxxxxxxxx-xx";
  const auto fits = [](char c, char shape) {
    return shape == '-' ? c == '-' : kDigits.find(c) != std::string_view::npos;
  };
  if (!std::ranges::equal(text.substr(0, kShape.size()), kShape, fits) || text.starts_with("ff")) return std::nullopt;
  if (text.size() > kShape.size() && (text.starts_with("00") || text[kShape.size()] != '-')) return std::nullopt;
  const auto number = [&](std::size_t at, std::size_t digits) {
    std::uint64_t value = 0;
    std::from_chars(text.data() + at, text.data() + at + digits, value, 16);
    return value;
  };
  Trace trace{number(3, kIdDigits), number(19, kIdDigits), 0, number(36, kIdDigits), (number(53, 2) & 1) != 0};
  if ((trace.high == 0 && trace.low == 0) || trace.parent == 0) return std::nullopt;
  return trace;
}

}  // namespace

std::uint64_t NewSpanId() {
  thread_local SplitMix random(FreshRandomBits());
  return std::max<std::uint64_t>(random.Next(), 1);
}

std::string SpanIdText(std::uint64_t id) {
  std::string text(kIdDigits, '0');
  WriteHex(id, text.data());
  return text;
}

Trace Trace::Of(const Request& request, double share) {
  Trace trace = ReadParent(request.Header("traceparent")).value_or(Trace());
  if (trace.parent == 0) {
    trace.high = NewSpanId();
    trace.low = NewSpanId();
    trace.sampled = ShareOf(trace.low) < share;
  } else if (const std::string_view state = request.Header("tracestate");
             trace.sampled && state.size() <= kStateBytesMax) {
    trace.state = state;
  }
  trace.span = NewSpanId();
  const std::string_view given = request.Header("X-Request-Id");
  const auto is_plain = [](char c) { return c > ' ' && c < 0x7F && c != '"' && c != '\\'; };
  if (given.size() <= kGivenIdBytesMax && std::ranges::all_of(given, is_plain)) trace.given_id = given;
  return trace;
}

std::string Trace::TraceIdText() const { return SpanIdText(high) + SpanIdText(low); }

void Trace::AppendRequestId(Buffer& out) const {
  given_id.empty() ? WriteHex(span, out.Extend(kIdDigits)) : out.Append(given_id);
}

std::string Trace::RequestId() const { return given_id.empty() ? SpanIdText(span) : given_id; }

}  // namespace manx::net
