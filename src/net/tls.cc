#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <cstdlib>
#include <ctime>
#include <new>
#include <system_error>

#include "base/published.h"

namespace manx::net {
namespace {

// After this much, the loop's other connections have their turn.
constexpr std::size_t kTurnBytesMax = std::size_t{256} << 10;

constexpr std::string_view kNotTls =
    "HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n"
    "this port speaks TLS; use https://\n";

// The first is the cause, and the later ones its callers.
std::string TakeError() {
  const auto code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return std::generic_category().message(ERR_GET_REASON(code));
  if (ERR_GET_REASON(code) == X509_R_KEY_VALUES_MISMATCH) return "it is not the certificate's";
  const char* reason = ERR_GET_LIB(code) == ERR_LIB_SSL ? ERR_reason_error_string(code) : nullptr;
  return reason != nullptr ? reason : "it must be in PEM, with no passphrase";
}

// Errors name the path, so a key that stands in its place must not get that far.
Result<std::filesystem::path> ParsePemPath(const ConfigNode& node) {
  MANX_ASSIGN(const std::string text, node.Text());
  if (text.find("-----") != std::string::npos) return node.Invalid("give the name of a file, not its content");
  return node.Path();
}

// A session's application data is the one protocol of its port, behind a byte of length.
int ChooseProtocol(SSL* ssl, const unsigned char** chosen, unsigned char* length, const unsigned char* offered,
                   unsigned offered_bytes, void* /*unused*/) {
  const std::string_view own = static_cast<const char*>(SSL_get_app_data(ssl));
  if (std::string_view(reinterpret_cast<const char*>(offered), offered_bytes).find(own) == std::string_view::npos)
    return SSL_TLSEXT_ERR_NOACK;
  *chosen = reinterpret_cast<const unsigned char*>(own.data()) + 1;
  *length = static_cast<unsigned char>(own.front());
  return SSL_TLSEXT_ERR_OK;
}

}  // namespace

const char* ExtraAuthorities() {
  const char* file = std::getenv("SSL_CERT_FILE");  // NOLINT(concurrency-mt-unsafe): nothing sets variables.
  return file != nullptr && *file != '\0' ? file : nullptr;
}

struct TlsIdentity::Shared {
  // OpenSSL counts a context's users itself, so none of its calls takes a constant one.
  [[nodiscard]] std::shared_ptr<SSL_CTX> Context() const { return std::const_pointer_cast<SSL_CTX>(context.Get()); }

  Published<SSL_CTX> context;
};

Result<std::optional<TlsIdentity>> TlsIdentity::Load(const ConfigNode& section) {
  if (!section.present()) return std::nullopt;
  MANX_TRY(section.AllowKeys({"certificate", "key"}));
  MANX_ASSIGN(const auto certificate, ParsePemPath(section["certificate"]));
  MANX_ASSIGN(const auto key, ParsePemPath(section["key"]));
  const std::shared_ptr<SSL_CTX> owned(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* const context = owned.get();
  if (context == nullptr) throw std::bad_alloc();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context,
                   SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_read_ahead(context, 1);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);  // Tickets need no memory here.
  SSL_CTX_set_alpn_select_cb(context, ChooseProtocol, nullptr);
  // OpenSSL would ask the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });

  ERR_clear_error();
  if (SSL_CTX_use_certificate_chain_file(context, certificate.c_str()) != 1)
    return section["certificate"].Invalid("cannot use {}: {}", certificate.string(), TakeError());
  if (SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) != 1)
    return section["key"].Invalid("cannot use {}: {}", key.string(), TakeError());
  if (SSL_CTX_check_private_key(context) != 1) {
    ERR_clear_error();
    return section["key"].Invalid("cannot use {}: it is not the certificate's", key.string());
  }
  TlsIdentity identity;
  identity.shared_ = std::make_shared<Shared>();
  identity.shared_->context.Set(owned);
  return identity;
}

void TlsIdentity::Take(const TlsIdentity& newer) { shared_->context.Set(newer.shared_->Context()); }

Time TlsIdentity::expiry() const {
  std::tm parts{};
  ASN1_TIME_to_tm(X509_get0_notAfter(SSL_CTX_get0_certificate(shared_->Context().get())), &parts);
  return Time(std::chrono::seconds(timegm(&parts)));
}

TlsSession::TlsSession(const TlsIdentity& identity, Protocol protocol, int descriptor)
    : ssl_(SSL_new(identity.shared_->Context().get()), SSL_free) {
  if (!ssl_ || SSL_set_fd(ssl_.get(), descriptor) != 1) throw std::bad_alloc();
  SSL_set_app_data(ssl_.get(), const_cast<char*>(protocol == Protocol::kHttp2 ? "\2h2" : "\10http/1.1"));
  SSL_set_accept_state(ssl_.get());
}

TlsSession::Step TlsSession::Read(std::span<char> room) {
  if (input_ended_) return {.ended = true};
  ERR_clear_error();
  std::size_t bytes = 0;
  do {
    std::size_t got = 0;
    if (SSL_read_ex(ssl_.get(), room.data() + bytes, room.size() - bytes, &got) != 1) {
      const Step stopped = Stopped(bytes);
      input_ended_ = stopped.ended;
      return bytes > 0 ? Step{bytes} : stopped;
    }
    bytes += got;
  } while (bytes < room.size() && has_unread());
  return {bytes};
}

bool TlsSession::has_unread() const { return input_ended_ || SSL_has_pending(ssl_.get()) == 1; }

TlsSession::Step TlsSession::Write(std::string_view first, std::string_view second) {
  if (broken_) return {.ended = true};
  ERR_clear_error();
  std::size_t bytes = 0;
  for (std::string_view rest : {first, second}) {
    while (!rest.empty() && bytes < kTurnBytesMax) {
      std::size_t sent = 0;
      if (SSL_write_ex(ssl_.get(), rest.data(), rest.size(), &sent) != 1) return Stopped(bytes);
      rest.remove_prefix(sent);
      bytes += sent;
    }
  }
  return {bytes};
}

void TlsSession::Finish() {
  SSL* const ssl = ssl_.get();
  // A second call would read, and drop what it finds.
  if (broken_ || SSL_is_init_finished(ssl) == 0 || (SSL_get_shutdown(ssl) & SSL_SENT_SHUTDOWN) != 0) return;
  SSL_shutdown(ssl);
  ERR_clear_error();
}

TlsSession::Step TlsSession::Stopped(std::size_t bytes) {
  const int error = SSL_get_error(ssl_.get(), 0);
  if (error == SSL_ERROR_WANT_READ) return {bytes, Need::kReadable};
  if (error == SSL_ERROR_WANT_WRITE) return {bytes, Need::kWritable};
  broken_ = error != SSL_ERROR_ZERO_RETURN;
  if (ERR_GET_REASON(ERR_peek_error()) == SSL_R_HTTP_REQUEST)
    send(SSL_get_fd(ssl_.get()), kNotTls.data(), kNotTls.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  ERR_clear_error();
  return {.bytes = bytes, .ended = true};
}

}  // namespace manx::net
