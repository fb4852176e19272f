#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "net/byte_budget.h"
#include "net/grpc/call.h"
#include "net/grpc/protocol.h"
#include "net/site.h"

namespace manx::net::grpc {

struct Message {
  Buffer bytes;
  bool gzip = false;
  ByteLease lease;  // Of the server's budget for bodies.
};

// The most that a request to `method` may have, and what is said to one that has more.
std::size_t RequestBytesMax(const Site& site, const Method& method);
Error RequestTooLarge(const Site& site, const Method& method);

// Puts together one call's headers and its one message. Call its steps in order; one that gives an outcome has refused
// the call, and is the last.
class RequestReader {
 public:
  explicit RequestReader(Site& site) : site_(site), message_{.lease = ByteLease(site.bodies)} {}

  void AddHeader(std::string_view name, std::string_view value);
  [[nodiscard]] std::optional<Outcome> Admit();
  [[nodiscard]] std::optional<Outcome> AddBytes(std::string_view bytes);
  [[nodiscard]] std::optional<Outcome> End() const;

  // Both are set by Admit(), as far as it came.
  [[nodiscard]] const Method* method() const { return method_; }
  [[nodiscard]] std::optional<std::chrono::nanoseconds> timeout() const { return timeout_; }

  [[nodiscard]] const Request& head() const { return head_; }
  Message& message() { return message_; }

 private:
  [[nodiscard]] std::optional<Outcome> CheckProtocol() const;
  [[nodiscard]] std::optional<Outcome> ReadPrefix();

  Site& site_;
  Request head_;  // With only the headers that matter, as the gate reads them.
  std::size_t header_bytes_ = 0;
  const Method* method_ = nullptr;
  std::optional<std::chrono::nanoseconds> timeout_;

  std::string prefix_;
  std::size_t message_bytes_ = 0;  // As the prefix says.
  Message message_;
};

}  // namespace manx::net::grpc
