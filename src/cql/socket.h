#pragma once

#include <poll.h>

#include <chrono>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "cql/config.h"

struct ssl_ctx_st;
struct ssl_st;

namespace manx::cql {

using Deadline = std::chrono::steady_clock::time_point;
using TlsContext = std::shared_ptr<ssl_ctx_st>;

// Reads the files that `tls` names.
Result<TlsContext> MakeTlsContext(const Tls& tls);

// False when the deadline came first.
bool Await(std::span<pollfd> sockets, Deadline deadline);

// A TCP connection, with TLS or without, whose reads and writes never wait. One thread uses it at a time.
class Socket {
 public:
  // `address` is in figures. With a `tls` context, the certificate must be for `name`.
  static Result<std::unique_ptr<Socket>> Open(const net::Address& address, const TlsContext& tls,
                                              const std::string& name, Deadline deadline);
  ~Socket();

  // Each gives how many bytes it moved; 0 when it would have to wait.
  Result<std::size_t> Write(std::string_view bytes);
  Result<std::size_t> Read(std::span<char> room);

  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  explicit Socket(int descriptor) : descriptor_(descriptor) {}

  Status StartTls(ssl_ctx_st* context, const std::string& name, Deadline deadline);
  [[nodiscard]] Result<std::size_t> Moved(long count) const;

  const int descriptor_;
  ssl_st* tls_ = nullptr;
};

}  // namespace manx::cql
