#include "net/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "base/logging.h"
#include "base/number.h"
#include "base/text.h"
#include "net/syntax.h"

namespace manx::net {
namespace {

constexpr int kBacklog = 4096;
// A storm of connections must not keep the loop from its requests.
constexpr int kAcceptsInARow = 64;
constexpr Duration kRetryDelay = std::chrono::milliseconds(50);

Address InFigures(const sockaddr* address, socklen_t length) {
  std::array<char, NI_MAXHOST> host{};
  getnameinfo(address, length, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  // Both families keep the port at one offset.
  return {host.data(), ntohs(reinterpret_cast<const sockaddr_in*>(address)->sin_port)};
}

struct Resolved {
  std::unique_ptr<addrinfo, void (*)(addrinfo*)> all;
  const addrinfo* chosen;
};

Result<Resolved> ResolveListening(const Address& address, bool loopback_only) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found)) {
    return InvalidArgument("cannot listen on {}: {}", address.Text(), gai_strerror(error));
  }
  // For a name with both kinds of address, every client can reach the IPv4 one.
  const addrinfo* ipv4 = found;
  while (ipv4 != nullptr && ipv4->ai_family != AF_INET) ipv4 = ipv4->ai_next;
  Resolved resolved{{found, freeaddrinfo}, ipv4 != nullptr ? ipv4 : found};

  if (loopback_only && !IsLoopbackHost(InFigures(resolved.chosen->ai_addr, resolved.chosen->ai_addrlen).host)) {
    return Fail(ErrorCode::kForbidden,
                "refusing to listen on {} without keys, since anyone who reaches it could read and change everything; "
                "add `keys` to the configuration, or listen on a loopback address such as 127.0.0.1",
                address.Text());
  }
  return resolved;
}

}  // namespace

Result<Address> Address::Parse(std::string_view text) {
  const auto [host, port] = SplitAuthority(text);
  const auto number = ParseNumber<std::uint16_t>(port);
  const bool lacks_brackets = host.find(':') != std::string_view::npos && !text.starts_with('[');
  if (!number || lacks_brackets) {
    return InvalidArgument("{} is not an address; write HOST:PORT, as in 127.0.0.1:7700 or [::1]:7700", Quote(text));
  }
  return Address{host.empty() ? "0.0.0.0" : std::string(host), *number};
}

std::string Address::Text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

Status Listener::Check(const Address& address, bool loopback_only) {
  MANX_TRY(ResolveListening(address, loopback_only));
  return {};
}

Result<Listener::Bound> Listener::Bind(const Address& address, bool loopback_only, std::string_view option) {
  MANX_ASSIGN(const Resolved resolved, ResolveListening(address, loopback_only));
  const addrinfo* chosen = resolved.chosen;
  const int descriptor = socket(chosen->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  const int on = 1;
  sockaddr_storage bound{};
  socklen_t length = sizeof bound;
  // Accepted sockets inherit TCP_NODELAY.
  if (descriptor < 0 || setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
      bind(descriptor, chosen->ai_addr, chosen->ai_addrlen) != 0 || listen(descriptor, kBacklog) != 0 ||
      getsockname(descriptor, reinterpret_cast<sockaddr*>(&bound), &length) != 0) {
    const int error = errno;
    if (descriptor >= 0) close(descriptor);
    return Fail(ErrorCode::kIo, "cannot listen on {}: {}; choose another address with {}", address.Text(),
                std::generic_category().message(error), option);
  }
  return Bound{descriptor, InFigures(reinterpret_cast<const sockaddr*>(&bound), length)};
}

Listener::Listener(EventLoop& loop, int descriptor, Acceptor acceptor)
    : loop_(loop), descriptor_(descriptor), socket_(loop, descriptor), acceptor_(std::move(acceptor)) {}

void Listener::Close() {
  Accept(kBacklog);
  closed_ = true;
  socket_.Close();
}

void Listener::OnReady() {
  if (closed_) return;
  const Backlog backlog = Accept(kAcceptsInARow);
  if (backlog == Backlog::kEmpty) return socket_.AwaitReadable(shared_from_this());
  loop_.After(backlog == Backlog::kStuck ? kRetryDelay : Duration::zero(),
              [self = shared_from_this()] { self->OnReady(); });
}

Listener::Backlog Listener::Accept(int count_max) {
  for (int count = 0; count < count_max; ++count) {
    sockaddr_storage peer{};
    socklen_t length = sizeof peer;
    auto* address = reinterpret_cast<sockaddr*>(&peer);
    const int accepted = accept4(descriptor_, address, &length, SOCK_NONBLOCK | SOCK_CLOEXEC);
    const int error = errno;
    if (accepted >= 0) {
      acceptor_(accepted, IsLoopbackHost(InFigures(address, length).host));
    } else if (error == EAGAIN) {
      return Backlog::kEmpty;
    } else if (error != ECONNABORTED && error != EINTR) {
      if (const auto now = std::chrono::steady_clock::now(); now >= next_warning_) {
        LogWarning("cannot accept connections for now: {}", std::generic_category().message(error));
        next_warning_ = now + std::chrono::minutes(1);
      }
      return Backlog::kStuck;
    }
  }
  return Backlog::kMore;
}

}  // namespace manx::net
