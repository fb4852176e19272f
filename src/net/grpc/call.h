// What a service needs to answer gRPC. Messages are bytes here; nothing knows of their types, or of sockets.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/result.h"
#include "base/work_pool.h"
#include "net/http.h"

namespace manx::net::grpc {

// One request and its reply. It may move between threads, but only one uses it at a time. Dropping it unanswered
// sends INTERNAL.
class Call {
 public:
  virtual ~Call() = default;

  // Whole, with gzip undone.
  [[nodiscard]] virtual std::string_view request() const = 0;

  // Fails once the caller has cancelled, left or passed its deadline. Ask between long steps, and pass the error on.
  [[nodiscard]] virtual Status CheckWanted() const = 0;

  // Call it once, from any thread.
  virtual void Answer(Result<Buffer> reply) = 0;
};

using CallPtr = std::shared_ptr<Call>;

// Runs `work` on the pool, unless the call is no longer wanted by then. A full queue answers UNAVAILABLE.
void Offload(WorkPool& pool, const CallPtr& call, std::function<void()> work);

struct Method {
  std::string path;  // Such as "/package.Service/Method".
  // Only open methods are served before the server is ready.
  Scope scope = Scope::kAdmin;
  // Runs on an event loop, so it must not block.
  std::function<void(const CallPtr&)> handler;
  // In place of `handler`, for a stream of replies that follows the server's state. It is asked at the start, and
  // again when the server becomes ready or begins to stop; each answer that differs from the last is sent.
  std::function<Result<Buffer>(std::string_view request)> watcher;
  // limits.body_bytes_max holds as well.
  std::size_t request_bytes_max = std::numeric_limits<std::size_t>::max();
  // If set, asked once a call that began at `start` has succeeded. It runs on an event loop.
  std::function<Pairs(std::chrono::steady_clock::time_point start)> trailers;
};

using Methods = std::vector<Method>;

}  // namespace manx::net::grpc
