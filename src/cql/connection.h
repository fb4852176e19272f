#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cql/socket.h"
#include "cql/wire.h"

namespace manx::cql {

// A signed-in connection to one host, which carries many requests at once. One thread uses it at a time. After a
// failure it must not be used again.
class Connection {
 public:
  static Result<std::unique_ptr<Connection>> Open(const net::Address& address, const std::string& name,
                                                  const Config& config, const TlsContext& tls);

  void Queue(const Frame& frame) { frame.AppendTo(unsent_); }
  // Sends what it can, and gives the replies that have come. It does not wait.
  Result<std::vector<Frame>> Exchange();
  // What to wait for before the next Exchange().
  [[nodiscard]] pollfd Interest() const;

  // These two need every earlier request to have been answered.
  Result<Frame> RoundTrip(const Frame& request, Duration wait);
  // Valid until Forget().
  Result<const Prepared*> PreparedFor(const std::string& statement, Duration wait);
  void Forget(const std::string& statement) { prepared_.erase(statement); }

 private:
  explicit Connection(std::unique_ptr<Socket> socket) : socket_(std::move(socket)) {}

  const std::unique_ptr<Socket> socket_;
  std::string unsent_;
  std::string received_;
  std::map<std::string, Prepared> prepared_;
};

}  // namespace manx::cql
