// What a service needs to answer HTTP. Nothing here knows of sockets.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/buffer.h"
#include "base/result.h"
#include "base/work_pool.h"

namespace manx::net {

class EventChannel;

using Pairs = std::vector<std::pair<std::string, std::string>>;

// The first value of that name, in any case; empty when there is none.
std::string_view FindHeader(const Pairs& headers, std::string_view name);

enum class Scope { kOpen, kRead, kWrite, kAdmin };

struct Request {
  std::string method;
  std::string path;  // As sent, without the query.
  Pairs parameters;  // The route's {names}, percent-decoded.
  Pairs query;       // Percent-decoded.
  Pairs headers;
  Buffer body;         // Whole, with gzip undone.
  std::string caller;  // The name of the entry of `keys` that admitted it; empty when none did.
  // The `sub` of the JWT that admitted it, which only a route with `admits_end_users` sees; empty when none did.
  std::string end_user;
  unsigned scopes = 0;  // A bit for each Scope that the caller has: all without `keys`, and none with a JWT.
  std::chrono::steady_clock::time_point started;  // When its first byte came.

  [[nodiscard]] bool HasScope(Scope scope) const { return (scopes >> static_cast<unsigned>(scope) & 1U) != 0; }

  // Empty when there is none. Header names match in any case.
  [[nodiscard]] std::string_view Header(std::string_view name) const;
  [[nodiscard]] std::string_view Parameter(std::string_view name) const;
  [[nodiscard]] std::optional<std::string_view> Query(std::string_view name) const;
};

// A reply's body that is too large to hold. Its pieces are asked for one at a time, as the client takes them.
class BodySource {
 public:
  virtual ~BodySource() = default;

  [[nodiscard]] virtual std::uint64_t size() const = 0;
  // Runs on an event loop. Call `deliver` once, from any thread, with the bytes that follow: at least one, and none
  // past size(). An error ends the connection.
  virtual void ReadPiece(std::function<void(Result<Buffer> piece)> deliver) = 0;
};

struct Response {
  int status = 200;
  std::string_view content_type = "application/json";  // A literal.
  Buffer body;
  Pairs headers;
  // In place of a body: the reply is a stream of this channel's events, and the last on its connection.
  std::shared_ptr<EventChannel> events;
  std::shared_ptr<BodySource> source;  // In place of a body.
};

// On a reply whose features may be older than a cluster promises.
inline constexpr const char* kStaleHeader = "Manx-Stale";
inline Pairs StaleMark(bool is_stale) { return is_stale ? Pairs{{kStaleHeader, "true"}} : Pairs(); }

int HttpStatus(ErrorCode code);

// Manx's own form of failure: {"error": {"code": "invalid_argument", "message": "..."}}.
Response ErrorResponse(int status, std::string_view message);

// One request and its reply. It may move between threads, but only one uses it at a time. Dropping it unanswered
// sends a 500.
class Exchange {
 public:
  virtual ~Exchange() = default;

  // Valid until Reply() or Fail().
  [[nodiscard]] virtual const Request& request() const = 0;

  // As the reply's X-Request-Id will have it.
  [[nodiscard]] virtual std::string RequestId() = 0;

  // Reports the time since the last phase ended under `name`, a literal, in Server-Timing.
  virtual void EndPhase(std::string_view name) = 0;

  // Call one of these once, from any thread. Fail() words the error in the route's style.
  virtual void Reply(Response response) = 0;
  virtual void Fail(const Error& error) = 0;
};

using ExchangePtr = std::shared_ptr<Exchange>;

// An exchange whose body has not been read: request().body stays empty.
class StreamedExchange : public Exchange {
 public:
  // Gets the next piece on an event loop, and an empty one at the end. After an error (the sender left, was too slow
  // or passed the route's limit) the request has been answered already.
  using PieceHandler = std::function<void(Result<Buffer> piece)>;

  // Call it from any thread, for one piece at a time. Nothing is read until asked for, which slows the sender down.
  // A reply may be sent at any point; a handler that still waits is then dropped without a call.
  virtual void ReadPiece(PieceHandler handler) = 0;
};

using StreamedExchangePtr = std::shared_ptr<StreamedExchange>;

// Runs `work` on the pool, or answers 503 when its queue is full. The wait is reported as the phase "queue".
void Offload(WorkPool& pool, const ExchangePtr& exchange, std::function<void()> work);

struct Route {
  std::string method;
  std::string pattern;  // Such as "/events/{stream}". A last "{name...}" also takes slashes.
  Scope scope = Scope::kAdmin;
  // Runs on an event loop, so it must not block.
  std::function<void(const ExchangePtr&)> handler;
  // In place of `handler`, for bodies too large to hold: it runs once the head has arrived. The body may have no
  // Content-Encoding.
  std::function<void(const StreamedExchangePtr&)> streamed_handler;
  std::size_t body_bytes_max = 0;  // Unless it is 0, in place of `limits.body_bytes_max`.
  // Whether the head bears a credential of the route's own protocol, which then serves in place of a key with `scope`.
  // It runs on an event loop, also while the server is starting.
  std::function<bool(const Request&)> has_own_credential;
  // Whether a user's JWT serves in place of a key. The handler must then confine it to request().end_user's data.
  bool admits_end_users = false;
};

// Fill it before serving starts. From then on, any thread may read it.
class Router {
 public:
  using ErrorStyle = Response (*)(int status, std::string_view message);

  // A GET route also answers HEAD. Where patterns overlap, the first fixed segment wins over a {name}.
  void Add(Route route);

  // A borrowed API fails as its original does: `style` words every failure of the paths that start with `prefix`,
  // the server's own (401, 404, 413, ...) included. The longest prefix wins; the default is ErrorResponse.
  void SetErrorStyle(std::string prefix, ErrorStyle style);

  // Null when nothing matches. Fills in the request's parameters.
  [[nodiscard]] const Route* Match(Request& request) const;
  // The methods that `path` takes, as an Allow header lists them; empty for an unknown path.
  [[nodiscard]] std::string MethodsOf(std::string_view path) const;
  [[nodiscard]] ErrorStyle ErrorStyleOf(std::string_view path) const;
  // A JSON list of each route's method, pattern and scope.
  [[nodiscard]] Buffer Describe() const;

 private:
  struct Entry {
    Route route;
    std::vector<std::string> segments;
    // The leading segments that are no parameters. One comparison of them rules out most routes.
    std::string fixed_path;
    std::size_t fixed_segments = 0;

    [[nodiscard]] bool Fits(std::string_view path) const;
  };

  std::vector<Entry> entries_;  // The most specific first.
  std::vector<std::pair<std::string, ErrorStyle>> styles_;
};

}  // namespace manx::net
