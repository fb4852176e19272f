#include "net/http_client.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/check.h"
#include "base/text.h"
#include "net/syntax.h"
#include "net/tls.h"

namespace manx::net {
namespace {

constexpr long kConnectTimeoutMillis = 10'000;
constexpr std::size_t kReplyHeadersMax = 256;
constexpr long kStreamBufferBytes = 256 << 10;

template <typename T, auto kFree>
using Owned = std::unique_ptr<T, decltype([](T* pointer) { kFree(pointer); })>;

struct Transfer {
  const HttpCall& call;
  CURL* easy;
  HttpReply reply;
  std::uint64_t body_offset = 0;
  std::string host;
  bool barred = false;
  bool connected = false;
};

std::size_t KeepHeader(char* bytes, std::size_t /*one*/, std::size_t count, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  std::string_view line(bytes, count);
  if (line.starts_with("HTTP/")) {
    long status = 0;
    curl_easy_getinfo(transfer.easy, CURLINFO_RESPONSE_CODE, &status);
    transfer.reply = {.status = static_cast<int>(status)};
  } else if (line.find(':') != std::string_view::npos) {
    if (transfer.reply.headers.size() == kReplyHeadersMax) return 0;
    const std::string_view name = TakeUntil(line, ':');
    transfer.reply.headers.emplace_back(name, Trim(line));
  }
  return count;
}

std::size_t ReadBody(char* room, std::size_t /*one*/, std::size_t count, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  count = std::min(count, transfer.call.body_bytes - transfer.body_offset);
  if (count > 0 && !transfer.call.read_body(transfer.body_offset, {room, count})) return CURL_READFUNC_ABORT;
  transfer.body_offset += count;
  return count;
}

// libcurl rewinds to send the body again, when a kept connection turns out to be dead.
int SeekBody(void* context, curl_off_t offset, int /*origin*/) {
  static_cast<Transfer*>(context)->body_offset = static_cast<std::uint64_t>(offset);
  return CURL_SEEKFUNC_OK;
}

curl_socket_t OpenAllowedSocket(void* context, curlsocktype /*purpose*/, curl_sockaddr* address) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  if (!transfer.call.may_connect(transfer.host, address->addr)) {
    transfer.barred = true;
    return CURL_SOCKET_BAD;
  }
  transfer.connected = true;
  return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

std::size_t KeepReply(char* bytes, std::size_t /*one*/, std::size_t count, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  if (transfer.call.take_reply && transfer.reply.status / 100 == 2) {
    return transfer.call.take_reply(transfer.reply, {bytes, count}) ? count : 0;
  }
  if (count > transfer.call.reply_bytes_max - transfer.reply.body.size()) return 0;
  transfer.reply.body.append(bytes, count);
  return count;
}

int AskCancelled(void* context, curl_off_t /*to_receive*/, curl_off_t /*received*/, curl_off_t /*to_send*/,
                 curl_off_t /*sent*/) {
  const HttpCall& call = static_cast<Transfer*>(context)->call;
  return call.cancelled && call.cancelled() ? 1 : 0;
}

tl::unexpected<HttpFailure> Failed(HttpFailure::Kind kind, std::string message) {
  return tl::unexpected(HttpFailure{kind, std::move(message)});
}

bool IsUnusable(CURLcode code) {
  return code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_URL_MALFORMAT || code == CURLE_PEER_FAILED_VERIFICATION;
}

}  // namespace

struct HttpClient::Handle {
  Handle() {
    static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
    easy = curl_easy_init();
    MANX_CHECK(kStarted == CURLE_OK && easy != nullptr);
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { curl_easy_cleanup(easy); }

  CURL* easy = nullptr;
};

HttpClient::HttpClient() : handle_(std::make_unique<Handle>()) {}
HttpClient::~HttpClient() = default;

tl::expected<HttpReply, HttpFailure> HttpClient::Send(const HttpCall& call) {
  using enum HttpFailure::Kind;
  // An empty Expect spares a round trip before each large body.
  const bool expects = std::ranges::any_of(call.headers, [](const auto& header) { return header.first == "Expect"; });
  Owned<curl_slist, curl_slist_free_all> headers(curl_slist_append(nullptr, expects ? "Accept: */*" : "Expect:"));
  for (const auto& [name, value] : call.headers) {
    // With a colon, libcurl would take an empty value for the wish to leave the header out.
    const std::string line = std::string(name).append(value.empty() ? ";" : ": ").append(value);
    if (line.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
      return Failed(kUnusable, "the " + name + " header cannot hold a line break");
    }
    MANX_CHECK(curl_slist_append(headers.get(), line.c_str()) != nullptr);
  }

  CURL* const easy = handle_->easy;
  Transfer transfer{call, easy};
  std::array<char, CURL_ERROR_SIZE> detail{};
  curl_easy_setopt(easy, CURLOPT_URL, call.url.c_str());
  curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
  // Setting the list replaces the environment's, so that one comes along.
  const char* direct = std::getenv("no_proxy");             // NOLINT(concurrency-mt-unsafe): nothing sets variables.
  if (direct == nullptr) direct = std::getenv("NO_PROXY");  // NOLINT(concurrency-mt-unsafe)
  std::string direct_hosts = direct == nullptr ? "" : direct;
  if (direct_hosts != "*") direct_hosts.insert(0, "localhost,127.0.0.0/8,::1,");
  curl_easy_setopt(easy, CURLOPT_NOPROXY, direct_hosts.c_str());
  curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, call.method.c_str());
  curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(easy, CURLOPT_USERAGENT, "manx/" MANX_VERSION);
  if (!call.body.empty()) {
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(call.body.size()));
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is set above.
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, call.body.data());
  }
  if (call.method == "HEAD") curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
  if (call.read_body) {
    curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(easy, CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(call.body_bytes));
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, kStreamBufferBytes);
    curl_easy_setopt(easy, CURLOPT_READFUNCTION, ReadBody);
    curl_easy_setopt(easy, CURLOPT_READDATA, &transfer);
    curl_easy_setopt(easy, CURLOPT_SEEKFUNCTION, SeekBody);
    curl_easy_setopt(easy, CURLOPT_SEEKDATA, &transfer);
  }
  if (call.may_connect) {
    transfer.host = ParseUrl(call.url).value_or(Url()).host;
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, OpenAllowedSocket);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, &transfer);
  }
  if (call.insecure) {
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L);
  }
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size goes with it.
  curl_blob authorities{const_cast<char*>(call.authorities.data()), call.authorities.size(), CURL_BLOB_COPY};
  if (!call.authorities.empty()) curl_easy_setopt(easy, CURLOPT_CAINFO_BLOB, &authorities);
  if (const char* file = ExtraAuthorities(); file != nullptr && call.authorities.empty())
    curl_easy_setopt(easy, CURLOPT_CAINFO, file);
  if (call.silence_max.count() > 0) {
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_TIME, static_cast<long>(call.silence_max.count()));
  }
  curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, KeepHeader);
  curl_easy_setopt(easy, CURLOPT_HEADERDATA, &transfer);
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, kConnectTimeoutMillis);
  curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, static_cast<long>(call.timeout.count()));
  curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, detail.data());
  curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, KeepReply);
  curl_easy_setopt(easy, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, AskCancelled);
  curl_easy_setopt(easy, CURLOPT_XFERINFODATA, &transfer);

  const CURLcode code = curl_easy_perform(easy);
  long status = 0;
  long request_bytes = 0;
  curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
  curl_easy_getinfo(easy, CURLINFO_REQUEST_SIZE, &request_bytes);
  const char* redirect_url = nullptr;
  curl_easy_getinfo(easy, CURLINFO_REDIRECT_URL, &redirect_url);
  if (redirect_url != nullptr) transfer.reply.redirect_url = redirect_url;
  curl_easy_reset(easy);  // Forgets the pointers into this frame, and keeps the connection.
  if (code == CURLE_OK) {
    transfer.reply.status = static_cast<int>(status);
    return std::move(transfer.reply);
  }
  std::string message = detail.front() != '\0' ? detail.data() : curl_easy_strerror(code);
  if (code == CURLE_WRITE_ERROR) message = "the reply is over " + std::to_string(call.reply_bytes_max) + " bytes";
  // When a kept connection dies, libcurl tries a new one, so even "cannot connect" may follow a request that was sent.
  if (request_bytes > 0) return Failed(kLost, std::move(message));
  if (transfer.barred && !transfer.connected) return Failed(kBarred, "the address of " + transfer.host + " is barred");
  return Failed(IsUnusable(code) ? kUnusable : kNotSent, std::move(message));
}

std::string_view HttpReply::Header(std::string_view name) const { return FindHeader(headers, name); }

std::optional<Url> ParseUrl(const std::string& text) {
  if (text.find('\0') != std::string::npos) return std::nullopt;
  std::string escaped;
  const std::size_t path_start = text.find_first_of("/?#", text.find("://") + 3);
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool raw = i > path_start && (text[i] == ' ' || static_cast<unsigned char>(text[i]) > 0x7F);
    escaped += raw ? PercentEncode(text.substr(i, 1)) : text.substr(i, 1);
  }
  const Owned<CURLU, curl_url_cleanup> parsed(curl_url());
  if (curl_url_set(parsed.get(), CURLUPART_URL, escaped.c_str(), 0) != CURLUE_OK) return std::nullopt;
  const auto part = [&](CURLUPart which, unsigned flags) {
    char* value = nullptr;
    curl_url_get(parsed.get(), which, &value, flags);
    const Owned<char, curl_free> owned(value);
    return std::string(value == nullptr ? "" : value);
  };
  Url url{part(CURLUPART_SCHEME, 0), part(CURLUPART_HOST, 0), part(CURLUPART_PORT, CURLU_DEFAULT_PORT),
          part(CURLUPART_PATH, 0), std::move(escaped)};
  if (url.scheme != "http" && url.scheme != "https") return std::nullopt;
  url.host = std::string(SplitAuthority(url.host).host);
  return url;
}

std::string PercentEncode(std::string_view text) {
  if (text.empty()) return {};
  const Owned<char, curl_free> encoded(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())));
  MANX_CHECK(encoded != nullptr);
  return encoded.get();
}

}  // namespace manx::net
