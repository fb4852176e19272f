// Connections to the target, plain or over TLS. Nothing here blocks but Target::Resolve(). An error's message is one
// of a few, since reports count by it.
#pragma once

#include <sys/socket.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "load/plan/workload.h"

struct ssl_st;
struct ssl_ctx_st;

namespace manx::load {

// Safe to read from any thread.
struct Target {
  struct Address {
    sockaddr_storage bytes;
    socklen_t size;
  };

  static Result<Target> Resolve(const Workload& workload);

  std::string host;
  std::vector<Address> addresses;
  std::shared_ptr<ssl_ctx_st> tls;  // Null for plain HTTP.
};

class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  ~Transport();

  Status Dial(const Target& target, std::size_t address);
  // Call it whenever the socket has news, until it gives true.
  Result<bool> Establish();
  // How many bytes it took. With fewer than all, call again with the rest once the socket has room.
  Result<std::size_t> Write(std::string_view bytes);
  // Nothing when there is nothing yet, and 0 at the end.
  Result<std::optional<std::size_t>> Read(std::span<char> room);

  // When the kernel got the last bytes that Read() gave, by the machine's clock. It does not say so under TLS.
  [[nodiscard]] std::optional<Nanos> arrival() const { return arrival_; }
  [[nodiscard]] int descriptor() const { return descriptor_; }
  // Without TLS, a read that leaves room has taken all that had come.
  [[nodiscard]] bool has_tls() const { return tls_ != nullptr; }

 private:
  ssize_t Receive(std::span<char> room);
  // Fails unless the call only has to wait.
  [[nodiscard]] Status CheckTls(int result) const;

  int descriptor_ = -1;
  bool connected_ = false;
  std::optional<Nanos> arrival_;
  ssl_st* tls_ = nullptr;
};

}  // namespace manx::load
