#include "net/pending_post.h"

#include <curl/curl.h>

#include <optional>
#include <utility>

#include "base/check.h"
#include "base/text.h"
#include "net/syntax.h"
#include "net/tls.h"

namespace manx::net {
namespace {

constexpr long kKeptConnectionsMax = 256;
constexpr int kTurnMillis = 50;

CURLM* ThreadsTransfers() {
  static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
  thread_local const std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> transfers(curl_multi_init(), curl_multi_cleanup);
  MANX_CHECK(kStarted == CURLE_OK && transfers != nullptr);
  curl_multi_setopt(transfers.get(), CURLMOPT_MAXCONNECTS, kKeptConnectionsMax);
  return transfers.get();
}

std::size_t KeepManxHeader(char* bytes, std::size_t /*one*/, std::size_t count, void* reply) {
  if (std::string_view line(bytes, count); line.starts_with("Manx-")) {
    const std::string_view name = TakeUntil(line, ':');
    static_cast<HttpReply*>(reply)->headers.emplace_back(name, Trim(line));
  }
  return count;
}

std::size_t KeepBody(char* bytes, std::size_t /*one*/, std::size_t count, void* reply) {
  return static_cast<HttpReply*>(reply)->body.append(bytes, count).size() <= PendingPost::kReplyBytesMax ? count : 0;
}

void Advance(CURLM* transfers) {
  int count = 0;
  curl_multi_perform(transfers, &count);
  while (const CURLMsg* message = curl_multi_info_read(transfers, &count)) {
    std::optional<CURLcode>* outcome = nullptr;
    curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &outcome);
    *outcome = message->data.result;
  }
}

}  // namespace

struct PendingPost::Transfer {
  ~Transfer() {
    curl_multi_remove_handle(transfers, easy);
    curl_easy_cleanup(easy);
    curl_slist_free_all(headers);
    curl_slist_free_all(route);
  }

  CURLM* transfers = ThreadsTransfers();
  CURL* easy = curl_easy_init();
  curl_slist* headers = curl_slist_append(nullptr, "Expect:");
  curl_slist* route = nullptr;
  Buffer body;
  HttpReply reply;
  std::optional<CURLcode> outcome;
};

PendingPost::PendingPost(const std::string& url, const std::string& address, const Pairs& headers, Buffer body,
                         std::chrono::milliseconds timeout)
    : transfer_(std::make_unique<Transfer>()) {
  Transfer& own = *transfer_;
  MANX_CHECK(own.easy != nullptr && own.headers != nullptr);
  for (const auto& [name, value] : headers) curl_slist_append(own.headers, fmt::format("{}: {}", name, value).c_str());
  own.body = std::move(body);
  curl_easy_setopt(own.easy, CURLOPT_URL, url.c_str());
  own.route = curl_slist_append(nullptr, ("::" + address).c_str());
  curl_easy_setopt(own.easy, CURLOPT_CONNECT_TO, own.route);
  if (const char* file = ExtraAuthorities()) curl_easy_setopt(own.easy, CURLOPT_CAINFO, file);
  curl_easy_setopt(own.easy, CURLOPT_PROXY, "");
  curl_easy_setopt(own.easy, CURLOPT_HTTPHEADER, own.headers);
  curl_easy_setopt(own.easy, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(own.body.size()));
  curl_easy_setopt(own.easy, CURLOPT_POSTFIELDS, own.body.empty() ? "" : own.body.data());
  curl_easy_setopt(own.easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(own.easy, CURLOPT_TIMEOUT_MS, static_cast<long>(timeout.count()));
  curl_easy_setopt(own.easy, CURLOPT_HEADERFUNCTION, KeepManxHeader);
  curl_easy_setopt(own.easy, CURLOPT_HEADERDATA, &own.reply);
  curl_easy_setopt(own.easy, CURLOPT_WRITEFUNCTION, KeepBody);
  curl_easy_setopt(own.easy, CURLOPT_WRITEDATA, &own.reply);
  curl_easy_setopt(own.easy, CURLOPT_PRIVATE, &own.outcome);
  curl_multi_add_handle(own.transfers, own.easy);
  Advance(own.transfers);
}

PendingPost::PendingPost(PendingPost&&) noexcept = default;
PendingPost::~PendingPost() = default;

Result<HttpReply> PendingPost::Wait(const std::function<bool()>& give_up) {
  Transfer& own = *transfer_;
  while (!own.outcome) {
    if (give_up && give_up()) return Fail(ErrorCode::kUnavailable, "it has stopped answering");
    curl_multi_poll(own.transfers, nullptr, 0, kTurnMillis, nullptr);
    Advance(own.transfers);
  }
  if (*own.outcome == CURLE_PEER_FAILED_VERIFICATION)
    return Fail(ErrorCode::kForbidden, "its certificate is not trusted, or is for another name");
  if (*own.outcome != CURLE_OK) return Fail(ErrorCode::kUnavailable, "{}", curl_easy_strerror(*own.outcome));
  long status = 0;
  curl_easy_getinfo(own.easy, CURLINFO_RESPONSE_CODE, &status);
  own.reply.status = static_cast<int>(status);
  return std::move(own.reply);
}

}  // namespace manx::net
