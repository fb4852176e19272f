#include "net/reply.h"

#include <algorithm>
#include <boost/beast/http/status.hpp>
#include <charconv>
#include <ctime>

namespace manx::net {
namespace {

constexpr std::size_t kDigitsMax = 20;

bool MayHaveBody(int status) { return status != 204 && status != 304; }

void AppendNumber(std::uint64_t number, Buffer& out) {
  char* start = out.Prepare(kDigitsMax);
  out.Commit(std::to_chars(start, start + kDigitsMax, number).ptr);
}

void AppendTiming(std::string_view name, std::chrono::nanoseconds length, Buffer& out) {
  const auto micros = static_cast<std::uint64_t>(std::chrono::ceil<std::chrono::microseconds>(length).count());
  out.Append(name);
  out.Append(";dur=");
  AppendNumber(micros / 1000, out);
  // The leading 1 keeps the fraction's zeros, and then makes way for the point.
  AppendNumber(1000 + micros % 1000, out);
  out.data()[out.size() - 4] = '.';
}

// Users' text in a header must not be able to end the line.
void AppendOneLine(std::string_view text, Buffer& out) {
  std::ranges::replace_copy_if(
      text, out.Extend(text.size()), [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, ' ');
}

std::string_view HttpDate() {
  thread_local std::time_t formatted_at = 0;
  thread_local std::array<char, 32> text{};
  if (const std::time_t now = std::time(nullptr); now != formatted_at) {
    std::tm parts{};
    std::strftime(text.data(), text.size(), "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&now, &parts));
    formatted_at = now;
  }
  return text.data();
}

}  // namespace

void Timeline::EndPhase(std::string_view name) {
  const SteadyTime now = SteadyNow();
  const auto length = now - std::exchange(last_, now);
  auto* phase = std::ranges::find(phases_.data(), phases_.data() + count_, name, &Phase::name);
  if (phase != phases_.data() + count_) {
    phase->length += length;
  } else if (count_ < kPhasesMax) {
    phases_[count_++] = {name, length};
  }
}

std::string_view OutgoingReply::body() const {
  return head_only || !MayHaveBody(response.status) ? std::string_view() : response.body.view();
}

void WriteHead(const OutgoingReply& reply, SteadyTime now, std::string_view connection, bool knows_chunks,
               Buffer& out) {
  const Response& response = reply.response;
  out.Append("HTTP/1.1 ");
  AppendNumber(static_cast<std::uint64_t>(response.status), out);
  out.Append(' ');
  out.Append(obsolete_reason(static_cast<boost::beast::http::status>(response.status)));
  out.Append("\r\nDate: ");
  out.Append(HttpDate());
  if (response.events) {
    // The last asks nginx to pass each event on at once.
    out.Append("\r\nContent-Type: text/event-stream\r\nCache-Control: no-store\r\nX-Accel-Buffering: no");
    if (knows_chunks) out.Append("\r\nTransfer-Encoding: chunked");
  } else if (MayHaveBody(response.status)) {
    out.Append("\r\nContent-Length: ");
    AppendNumber(response.source ? response.source->size() : response.body.size(), out);
  }
  if (!response.body.empty() || response.source) {
    out.Append("\r\nContent-Type: ");
    out.Append(response.content_type);
    out.Append("\r\nX-Content-Type-Options: nosniff");
  }
  if (!connection.empty()) {
    out.Append("\r\nConnection: ");
    out.Append(connection);
  }
  bool needs_retry_after = response.status == 503;
  for (const auto& [name, value] : response.headers) {
    if (name == "Server-Timing") continue;
    out.Append("\r\n");
    AppendOneLine(name, out);
    out.Append(": ");
    AppendOneLine(value, out);
    if (name == "Retry-After") needs_retry_after = false;
  }
  if (needs_retry_after) out.Append("\r\nRetry-After: 1");
  out.Append("\r\nX-Request-Id: ");
  reply.trace.AppendRequestId(out);
  out.Append("\r\nServer-Timing: ");
  for (const auto& [name, length] : reply.timeline.phases()) {
    AppendTiming(name, length, out);
    out.Append(", ");
  }
  // A handler's own entries join the line, since many clients read only one.
  if (const std::string_view own = FindHeader(response.headers, "Server-Timing"); !own.empty()) {
    AppendOneLine(own, out);
    out.Append(", ");
  }
  AppendTiming("total", now - reply.timeline.start(), out);
  out.Append("\r\n\r\n");
}

}  // namespace manx::net
