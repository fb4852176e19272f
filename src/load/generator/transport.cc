#include "load/generator/transport.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "base/bytes.h"
#include "base/text.h"

namespace manx::load {
namespace {

Failure SystemFailure(int error) { return Fail(ErrorCode::kIo, "{}", Lowered(std::generic_category().message(error))); }

Result<std::shared_ptr<SSL_CTX>> MakeTls(const Plan& plan) {
  std::shared_ptr<SSL_CTX> tls(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  if (!tls) return Fail(ErrorCode::kIo, "TLS cannot be set up");
  SSL_CTX_set_verify(tls.get(), plan.insecure ? SSL_VERIFY_NONE : SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_mode(tls.get(), SSL_MODE_ENABLE_PARTIAL_WRITE);
  SSL_CTX_set_options(tls.get(), SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_read_ahead(tls.get(), 1);
  if (plan.authorities.empty()) {
    SSL_CTX_set_default_verify_paths(tls.get());
    return tls;
  }
  const std::unique_ptr<BIO, decltype(&BIO_free)> pem(
      BIO_new_mem_buf(plan.authorities.data(), static_cast<int>(plan.authorities.size())), BIO_free);
  int count = 0;
  while (X509* certificate = PEM_read_bio_X509(pem.get(), nullptr, nullptr, nullptr)) {
    count += X509_STORE_add_cert(SSL_CTX_get_cert_store(tls.get()), certificate);
    X509_free(certificate);
  }
  ERR_clear_error();
  if (count == 0) return InvalidArgument("--cacert holds no certificate in PEM");
  return tls;
}

}  // namespace

Result<Target> Target::Resolve(const Workload& workload) {
  const net::Url& url = workload.url();
  Target target{url.host};
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(url.host.c_str(), url.port.c_str(), &hints, &found); error != 0) {
    return Fail(ErrorCode::kIo, "cannot find the host {}: {}", Quote(url.host), gai_strerror(error));
  }
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    std::memcpy(&target.addresses.emplace_back(Address{{}, each->ai_addrlen}).bytes, each->ai_addr, each->ai_addrlen);
  }
  freeaddrinfo(found);
  if (url.scheme == "https") {
    MANX_ASSIGN(target.tls, MakeTls(workload.plan()));
  }
  return target;
}

Transport::~Transport() {
  SSL_free(tls_);
  if (descriptor_ >= 0) close(descriptor_);
}

Status Transport::Dial(const Target& target, std::size_t address) {
  const auto& [bytes, size] = target.addresses[address];
  descriptor_ = socket(bytes.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (descriptor_ < 0) return SystemFailure(errno);
  const int on = 1;
  setsockopt(descriptor_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (!target.tls) setsockopt(descriptor_, SOL_SOCKET, SO_TIMESTAMPNS, &on, sizeof on);
  if (connect(descriptor_, reinterpret_cast<const sockaddr*>(&bytes), size) != 0 && errno != EINPROGRESS)
    return SystemFailure(errno);
  if (!target.tls) return {};
  tls_ = SSL_new(target.tls.get());
  if (tls_ == nullptr) return SystemFailure(ENOMEM);
  SSL_set_fd(tls_, descriptor_);
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls_), target.host.c_str()) != 1) {
    SSL_set1_host(tls_, target.host.c_str());
    SSL_set_tlsext_host_name(tls_, target.host.c_str());
  }
  ERR_clear_error();
  return {};
}

Status Transport::CheckTls(int result) const {
  const int system_error = errno;
  const int error = SSL_get_error(tls_, result);
  if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) return {};
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  if (const auto verdict = SSL_get_verify_result(tls_);
      verdict != X509_V_OK && SSL_get_verify_mode(tls_) != SSL_VERIFY_NONE) {
    return Fail(ErrorCode::kIo, "TLS: {}; see --cacert and --insecure", X509_verify_cert_error_string(verdict));
  }
  if (error == SSL_ERROR_SYSCALL && system_error != 0) return SystemFailure(system_error);
  return Fail(ErrorCode::kIo, "TLS: {}", reason == nullptr ? "the connection closed" : reason);
}

Result<bool> Transport::Establish() {
  if (!std::exchange(connected_, true)) {
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(descriptor_, SOL_SOCKET, SO_ERROR, &error, &size);
    if (error != 0) return SystemFailure(error);
  }
  const int result = tls_ == nullptr ? 1 : SSL_connect(tls_);
  if (result == 1) return true;
  return CheckTls(result).map([] { return false; });
}

Result<std::size_t> Transport::Write(std::string_view bytes) {
  std::size_t taken = 0;
  if (tls_ == nullptr) {
    const ssize_t sent = send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN) return SystemFailure(errno);
    return std::max<ssize_t>(sent, 0);
  }
  for (std::size_t sent = 0; taken < bytes.size(); taken += sent) {
    if (SSL_write_ex(tls_, bytes.data() + taken, bytes.size() - taken, &sent) != 1)
      return CheckTls(0).map([&] { return taken; });
  }
  return taken;
}

ssize_t Transport::Receive(std::span<char> room) {
  iovec into{room.data(), room.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(timespec))> control;
  msghdr message{.msg_iov = &into, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  const ssize_t got = recvmsg(descriptor_, &message, 0);
  const cmsghdr* stamp = got > 0 ? CMSG_FIRSTHDR(&message) : nullptr;
  arrival_.reset();
  if (stamp != nullptr && stamp->cmsg_type == SCM_TIMESTAMPNS) {
    const auto time = LoadBytes<timespec>(reinterpret_cast<const char*>(CMSG_DATA(stamp)));
    arrival_ = std::chrono::seconds(time.tv_sec) + Nanos(time.tv_nsec);
  }
  return got;
}

Result<std::optional<std::size_t>> Transport::Read(std::span<char> room) {
  if (tls_ == nullptr) {
    const ssize_t got = Receive(room);
    if (got >= 0) return got;
    if (errno != EAGAIN) return SystemFailure(errno);
    return std::nullopt;
  }
  std::size_t got = 0;
  if (SSL_read_ex(tls_, room.data(), room.size(), &got) == 1) return got;
  if (SSL_get_error(tls_, 0) == SSL_ERROR_ZERO_RETURN) return 0;
  MANX_TRY(CheckTls(0));
  return std::nullopt;
}

}  // namespace manx::load
