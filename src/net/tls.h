// TLS 1.2 and 1.3, over non-blocking sockets.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "base/config_node.h"
#include "base/result.h"
#include "base/time.h"

struct ssl_st;

namespace manx::net {

// For clients: the file of certificates that SSL_CERT_FILE names, which libcurl itself ignores. Null without one.
const char* ExtraAuthorities();

// A certificate and its key. Copies share them, also after Take(). Safe to call from any thread.
class TlsIdentity {
 public:
  // Reads the files that the section `tls` names. Gives nothing when there is no such section.
  static Result<std::optional<TlsIdentity>> Load(const ConfigNode& section);

  // Connections that are open keep the old certificate.
  void Take(const TlsIdentity& newer);
  [[nodiscard]] Time expiry() const;

 private:
  friend class TlsSession;
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

// One connection. The first reads or writes make the handshake.
class TlsSession {
 public:
  enum class Protocol { kHttp1, kHttp2 };
  // What the socket must become before a call can get further.
  enum class Need { kNothing, kReadable, kWritable };
  struct Step {
    std::size_t bytes = 0;
    Need need = Need::kNothing;
    bool ended = false;  // The peer has finished or failed.
  };

  // `descriptor` stays the caller's.
  TlsSession(const TlsIdentity& identity, Protocol protocol, int descriptor);

  // It reports the end only when it has no bytes.
  Step Read(std::span<char> room);
  // Whether Read() may get further although the socket has nothing new.
  [[nodiscard]] bool has_unread() const;
  // Bytes that were not taken must begin the next call's.
  Step Write(std::string_view first, std::string_view second);
  // Tells the peer that nothing was cut off, if the socket has room.
  void Finish();

 private:
  Step Stopped(std::size_t bytes);

  const std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  bool input_ended_ = false;
  bool broken_ = false;
};

}  // namespace manx::net
