#include "cql/socket.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace manx::cql {
namespace {

constexpr std::size_t kPieceBytesMax = std::size_t{1} << 20;

Failure SystemError(int error) { return Fail(ErrorCode::kUnavailable, "{}", std::generic_category().message(error)); }

const char* TlsReason() {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "the connection ended";
}

}  // namespace

Result<TlsContext> MakeTlsContext(const Tls& tls) {
  TlsContext context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_mode(context.get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  const int trusted = tls.authorities.empty() ? SSL_CTX_set_default_verify_paths(context.get())
                                              : SSL_CTX_load_verify_file(context.get(), tls.authorities.c_str());
  if (trusted != 1)
    return InvalidArgument("cannot read certificates from {}: {}", tls.authorities.string(), TlsReason());
  if (!tls.certificate.empty() && (SSL_CTX_use_certificate_chain_file(context.get(), tls.certificate.c_str()) != 1 ||
                                   SSL_CTX_use_PrivateKey_file(context.get(), tls.key.c_str(), SSL_FILETYPE_PEM) != 1))
    return InvalidArgument("cannot use {} with {}: {}", tls.certificate.string(), tls.key.string(), TlsReason());
  return context;
}

bool Await(std::span<pollfd> sockets, Deadline deadline) {
  while (true) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    const int ready = poll(sockets.data(), sockets.size(), static_cast<int>(std::max<std::int64_t>(left.count(), 0)));
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

Result<std::unique_ptr<Socket>> Socket::Open(const net::Address& address, const TlsContext& tls,
                                             const std::string& name, Deadline deadline) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found) != 0)
    return SystemError(EINVAL);
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(found, freeaddrinfo);
  const int descriptor = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (descriptor < 0) return SystemError(errno);
  std::unique_ptr<Socket> opened(new Socket(descriptor));
  const int on = 1;
  setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (connect(descriptor, found->ai_addr, found->ai_addrlen) != 0 && errno != EINPROGRESS) return SystemError(errno);
  if (pollfd wanted{descriptor, POLLOUT}; !Await({&wanted, 1}, deadline)) return SystemError(ETIMEDOUT);
  int error = 0;
  socklen_t size = sizeof error;
  if (getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &error, &size) != 0 || error != 0) return SystemError(error);
  if (tls) MANX_TRY(opened->StartTls(tls.get(), name, deadline));
  return opened;
}

Status Socket::StartTls(ssl_ctx_st* context, const std::string& name, Deadline deadline) {
  tls_ = SSL_new(context);
  if (tls_ == nullptr || SSL_set_fd(tls_, descriptor_) != 1) return SystemError(ENOMEM);
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls_), name.c_str()) != 1) {
    if (SSL_set1_host(tls_, name.c_str()) != 1) return SystemError(EINVAL);
    SSL_set_tlsext_host_name(tls_, name.c_str());
  }
  ERR_clear_error();
  for (int outcome = SSL_connect(tls_); outcome != 1; outcome = SSL_connect(tls_)) {
    const int error = SSL_get_error(tls_, outcome);
    if (const long verdict = SSL_get_verify_result(tls_); verdict != X509_V_OK)
      return Fail(ErrorCode::kConflict, "its certificate is refused: {}", X509_verify_cert_error_string(verdict));
    if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE)
      return Fail(ErrorCode::kUnavailable, "TLS: {}", TlsReason());
    pollfd wanted{descriptor_, static_cast<short>(error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT)};
    if (!Await({&wanted, 1}, deadline)) return SystemError(ETIMEDOUT);
  }
  return {};
}

Socket::~Socket() {
  SSL_free(tls_);
  close(descriptor_);
}

Result<std::size_t> Socket::Moved(long count) const {
  if (count > 0) return count;
  if (tls_ != nullptr) {
    const int error = SSL_get_error(tls_, static_cast<int>(count));
    if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) return 0;
    return Fail(ErrorCode::kUnavailable, "TLS: {}", TlsReason());
  }
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
  return SystemError(count == 0 ? ECONNRESET : errno);
}

Result<std::size_t> Socket::Write(std::string_view bytes) {
  const std::size_t size = std::min(bytes.size(), kPieceBytesMax);
  if (tls_ == nullptr) return Moved(send(descriptor_, bytes.data(), size, MSG_NOSIGNAL));
  ERR_clear_error();
  return Moved(SSL_write(tls_, &bytes.front(), static_cast<int>(size)));
}

Result<std::size_t> Socket::Read(std::span<char> room) {
  if (tls_ == nullptr) return Moved(recv(descriptor_, room.data(), room.size(), 0));
  ERR_clear_error();
  return Moved(SSL_read(tls_, room.data(), static_cast<int>(room.size())));
}

}  // namespace manx::cql
