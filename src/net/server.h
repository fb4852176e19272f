// The server of HTTP/1.1 and gRPC: one event loop a thread, each connection on the loop that had the fewest when it
// arrived. It keeps the limits, checks keys, and serves /health, /ready, /metrics and gRPC's health service beside the
// routes and methods that it is given.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "base/limits.h"
#include "base/metrics.h"
#include "base/result.h"
#include "net/gate.h"
#include "net/grpc/call.h"
#include "net/http.h"
#include "net/listener.h"
#include "net/telemetry/config.h"
#include "net/tls.h"

namespace manx::net {

struct ServerOptions {
  Address listen;
  std::size_t threads = 1;
  Limits limits;
  Gate gate;
  bool gzip_on_loopback = false;  // Off, because there a copy is cheaper than compression.
  std::optional<Address> grpc_listen;
  TelemetryConfig telemetry;
  std::optional<TlsIdentity> tls;  // For both ports. SIGPIPE must then be ignored.
};

// Call it from one thread, which is none of its loops. It must outlive every Exchange that it has handed out.
class Server {
 public:
  // Listens at once, and raises the process's limit on open files. Until SetReady(), all routes but /health and
  // /metrics answer 503. Without keys, it refuses an address that is not loopback.
  static Result<std::unique_ptr<Server>> Start(ServerOptions options, Router router, Metrics& metrics,
                                               grpc::Methods grpc_methods = {});
  ~Server();

  // With the ports that were chosen.
  [[nodiscard]] const Address& address() const;
  [[nodiscard]] const std::optional<Address>& grpc_address() const;

  void SetReady();

  // Stops listening, waits up to drain_timeout for the requests that have begun, then closes what is left and joins the
  // threads. Replies that come later are dropped.
  void Stop();

 private:
  struct State;
  explicit Server(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace manx::net
