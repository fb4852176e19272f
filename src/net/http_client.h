#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tl/expected.hpp>
#include <utility>
#include <vector>

struct sockaddr;

namespace manx::net {

struct HttpReply {
  int status = 0;
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string redirect_url;  // The Location of a 3xx reply, made absolute.

  // Empty when there is none. Names match in any case.
  [[nodiscard]] std::string_view Header(std::string_view name) const;
};

struct HttpCall {
  std::string method = "GET";
  std::string url;  // http or https.
  std::vector<std::pair<std::string, std::string>> headers;
  std::string_view body;
  std::chrono::milliseconds timeout = std::chrono::seconds(60);  // For the whole call.
  std::size_t reply_bytes_max = std::size_t{16} << 20;
  std::function<bool()> cancelled;      // If set, asked at least once a second.
  std::chrono::seconds silence_max{0};  // Unless it is 0, how long a transfer may stand still.

  bool insecure = false;         // Takes any certificate.
  std::string_view authorities;  // Certificates in PEM, to trust in place of the system's.

  // In place of `body`: fills `room` with the bytes from `offset` on, and gives false to end the call.
  std::function<bool(std::uint64_t offset, std::span<char> room)> read_body;
  std::uint64_t body_bytes = 0;
  // If set, takes the body of a 2xx reply piece by piece, and gives false to end the call. `reply` has the head.
  std::function<bool(const HttpReply& reply, std::string_view piece)> take_reply;
  // If set, asked for each address that the URL's host resolves to, and no proxy is used. Connections are kept by
  // host and port, so all calls of one client must agree about those.
  std::function<bool(std::string_view host, const sockaddr& address)> may_connect;
};

// A call that got no whole reply.
struct HttpFailure {
  enum class Kind {
    kUnusable,  // Nothing was sent, and trying again cannot help: a bad URL or header, an untrusted certificate.
    kBarred,    // may_connect refused the host.
    kNotSent,   // No connection was made.
    kLost,      // The server may have acted on the request.
  };

  Kind kind = Kind::kLost;
  std::string message;
};

// Makes one blocking call at a time and keeps its connection for the next. It follows no redirect, and uses the
// environment's proxy except for loopback. Not for event loops.
class HttpClient {
 public:
  HttpClient();
  ~HttpClient();

  tl::expected<HttpReply, HttpFailure> Send(const HttpCall& call);

 private:
  struct Handle;
  std::unique_ptr<Handle> handle_;
};

struct Url {
  std::string scheme;
  std::string host;  // An IPv6 address comes without its brackets.
  std::string port;  // The scheme's, when none is written.
  std::string path;  // Percent-encoded.
  std::string text;  // The whole, with spaces and bytes beyond ASCII escaped.
};

// Reads an http or https URL exactly as a call would.
std::optional<Url> ParseUrl(const std::string& text);

// Makes any text safe as one segment of a path, or as a query's value.
std::string PercentEncode(std::string_view text);

}  // namespace manx::net
