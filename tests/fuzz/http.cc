// The bytes of one connection. Where they are cut into packets must change nothing.
#include "fuzz/site.h"
#include "fuzz/support.h"
#include "net/base64.h"
#include "net/gzip.h"
#include "net/request_parser.h"
#include "net/syntax.h"
#include "net/telemetry/trace.h"

namespace manx::fuzz {
namespace {

void UseRequest(net::Request& request, const net::Framing& framing) {
  net::Pairs reply_headers{{"X-Request-Id", net::Trace::Of(request, 1).RequestId()}};
  for (const bool keys : {false, true}) {
    const net::Site& site = SiteWith(keys);
    const auto [route, refusal] = site.Admit(request, framing);
    site.options.gate.AddCorsHeaders(request, reply_headers);
    if (refusal) ExpectJson(net::ErrorResponse(refusal->status, refusal->message).body.view());
  }
  if (net::Gate::IsPreflight(request)) {
    for (auto& header : net::Gate::PreflightResponse(request).headers) reply_headers.push_back(std::move(header));
  }
  for (const auto& [name, value] : reply_headers) MANX_CHECK(net::FitsHeader(value));

  const std::string_view body = request.body.view();
  MANX_CHECK(net::DecodeBase64(net::EncodeBase64(body)) == body);
  net::ByteLease lease(SiteWith(false).bodies);
  constexpr std::size_t kPlainBytesMax = 1 << 20;
  if (framing.gzip) {
    const auto plain = net::Gunzip(body, kPlainBytesMax, lease);
    MANX_CHECK(!plain || plain->size() <= kPlainBytesMax);
  }
  if (net::AcceptsGzip(request.Header("Accept-Encoding"))) {
    ExpectSame(Must(net::Gunzip(Must(net::Gzip(body)).view(), body.size(), lease)).view(), body);
  }
}

// Spells out the whole requests. It is not said whether the next is refused, since that may be seen sooner or later.
std::string ReadRequests(std::string_view input, std::size_t packet_bytes, bool use) {
  net::RequestParser parser(Limits().header_bytes_max);
  std::string transcript;
  std::string arrived;
  const auto receive = [&] {
    const std::string_view packet = input.substr(0, packet_bytes);
    arrived += packet;
    input.remove_prefix(packet.size());
    return !packet.empty();
  };
  for (;;) {
    net::Request request;
    parser.Begin(request);
    auto head = parser.ParseHead(arrived);
    while (head && !*head && receive()) head = parser.ParseHead(arrived);
    if (!head || !*head) return transcript;
    const net::Framing framing = **head;
    arrived.erase(0, framing.head_bytes);
    while (framing.chunked) {
      const auto used = parser.ParseChunks(arrived, request.body);
      if (!used) return transcript;
      arrived.erase(0, *used);
      if (parser.chunks_done()) break;
      if (!receive()) return transcript;
    }
    while (arrived.size() < framing.body_bytes) {
      if (!receive()) return transcript;
    }
    request.body.Append(std::string_view(arrived).substr(0, framing.body_bytes));
    arrived.erase(0, framing.body_bytes);
    transcript += fmt::format("{} {}", request.method, request.path);
    for (const auto& [name, value] : request.query) transcript += fmt::format(" {}={}", name, value);
    for (const auto& [name, value] : request.headers) transcript += fmt::format(" {}:{}", name, value);
    transcript += fmt::format(" [{}]\n", request.body.view());
    if (use) UseRequest(request, framing);
  }
}

}  // namespace

bool FuzzHttp(std::string_view input) {
  const std::string whole = ReadRequests(input, input.size(), true);
  ExpectSame(whole, ReadRequests(input, 1 + input.size() % 7, false));
  return !whole.empty();
}

}  // namespace manx::fuzz
