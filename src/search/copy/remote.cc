#include "search/copy/remote.h"

#include <algorithm>
#include <cstdio>
#include <thread>

#include "base/text.h"
#include "net/base64.h"
#include "net/syntax.h"

namespace manx::search::copy {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kFirstPause(100);
constexpr milliseconds kPauseMax(10'000);
constexpr std::chrono::minutes kCallMax(10);
constexpr std::chrono::seconds kTidyingCallMax(30);
constexpr std::chrono::seconds kOnlyCallMax(2);
// A server that has never answered is more likely a wrong address than a restart.
constexpr int kFirstContactRetriesMax = 2;
constexpr std::size_t kReasonBytesMax = 600;
constexpr std::string_view kSearchPath = "/search";

bool SaysToTryAgain(int status) { return status == 408 || status == 429 || (status >= 502 && status <= 504); }

Failure Interrupted() { return Fail(ErrorCode::kUnavailable, "interrupted"); }

}  // namespace

Result<std::unique_ptr<Remote>> Remote::Connect(const Address& address, const Reach& reach, std::string key_hint,
                                                const Interruption* interruption) {
  const std::size_t scheme_end = address.url.find("://");
  if (scheme_end == std::string::npos || !net::ParseUrl(address.url) ||
      address.url.find_first_of("?#") != std::string::npos) {
    return InvalidArgument("a server's URL starts with http:// or https://, and has no ? or #");
  }
  std::unique_ptr<Remote> remote(new Remote(reach, std::move(key_hint), interruption));
  std::string& base = remote->base_ = address.url;
  const std::size_t start = scheme_end + 3;
  if (const std::size_t at = base.rfind('@'); at != std::string::npos) {
    if (at > base.find('/', start)) return InvalidArgument("in a URL, write a password's / as %2F, and @ as %40");
    remote->LogIn(net::PercentDecode(base.substr(start, at - start)), true);
    base.erase(start, at + 1 - start);
  }
  while (base.ends_with('/')) base.pop_back();
  const std::string given = base;
  for (const std::string_view path : {std::string_view(), kSearchPath}) {
    base = given + std::string(path);
    MANX_ASSIGN(const bool found, remote->Greet(address.key));
    if (found) return remote;
  }
  return InvalidArgument("{} answers as neither Manx nor OpenSearch does", given);
}

std::unique_ptr<Remote> Remote::OfOpenSearch(std::string url, const std::string& login, const Reach& reach,
                                             std::string key_hint) {
  std::unique_ptr<Remote> remote(new Remote(reach, std::move(key_hint), nullptr));
  remote->base_ = std::move(url);
  if (!login.empty()) remote->LogIn(login, true);
  return remote;
}

void Remote::LogIn(const std::string& secret, bool is_login) {
  secret_ = is_login ? secret.substr(secret.find(':') + 1) : secret;
  authorization_ = is_login ? "Basic " + net::EncodeBase64(secret) : "Bearer " + secret;
}

// The first call brings no key, so that Manx's does not reach a server of another kind.
Result<bool> Remote::Greet(const std::string& key) {
  const Request root{"GET", "/"};
  MANX_ASSIGN(net::HttpReply reply, Send(root));
  if (reply.status == 401 || reply.status == 403) {
    const bool asks_as_manx = reply.Header("WWW-Authenticate").find(R"(realm="manx")") != std::string_view::npos;
    const std::string& secret = key.empty() && asks_as_manx ? reach_.manx_key : key;
    if (secret.empty()) return Refusal(reply);
    LogIn(secret, !asks_as_manx && secret.find(':') != std::string::npos);
    MANX_ASSIGN(reply, Send(root));
    if (reply.status == 401 || reply.status == 403) return Refusal(reply);
  }
  const RawValue version = RawValue(reply.body)["version"];
  is_manx_ = version["manx"].present();
  if (reply.status != 200 || !version["number"].present()) return false;
  // An OpenSearch may show its version to anybody.
  if (!is_manx_ && !key.empty()) LogIn(key, key.find(':') != std::string::npos);
  return true;
}

Result<net::HttpReply> Remote::SendTo(std::string_view base, const Request& request) {
  using Kind = net::HttpFailure::Kind;
  const bool yields = request.effort == Effort::kUntilInterrupted;
  net::HttpCall call{.method = request.method,
                     .url = std::string(base) + request.path,
                     .body = request.body,
                     .timeout = yields                            ? kCallMax
                                : request.effort == Effort::kOnce ? kOnlyCallMax
                                                                  : kTidyingCallMax,
                     .cancelled = [&] { return yields && interrupted(); },
                     .insecure = reach_.insecure,
                     .authorities = reach_.authorities};
  if (!authorization_.empty()) call.headers.emplace_back("Authorization", authorization_);
  if (!request.body.empty()) call.headers.emplace_back("Content-Type", "application/json");
  if (request.unrestricted && is_manx_) call.headers.emplace_back("Manx-Unrestricted", "true");
  std::string body;
  bool too_large = false;
  call.take_reply = [&](const net::HttpReply&, std::string_view piece) {
    too_large = piece.size() > request.reply_bytes_max - body.size();
    if (!too_large) body += piece;
    return !too_large;
  };
  for (int retry = 0;; ++retry) {
    if (call.cancelled()) return Interrupted();
    body.clear();
    auto reply = http_.Send(call);
    if (too_large) return Fail(ErrorCode::kTooLarge, "a reply of {} is over {} bytes", base_, request.reply_bytes_max);
    reached_ = reached_ || reply.has_value();
    if (reply && reply->status / 100 == 2) reply->body = std::move(body);
    if (reply && !SaysToTryAgain(reply->status)) return std::move(*reply);
    if (call.cancelled()) return Interrupted();
    const std::string problem =
        reply ? Refusal(*reply).value().message : fmt::format("no answer from {}: {}", base_, reply.error().message);
    if (!reply && (reply.error().kind == Kind::kUnusable || (!reached_ && retry >= kFirstContactRetriesMax)))
      return Fail(ErrorCode::kUnavailable, "{}", problem);
    const bool may_have_acted =
        reply ? reply->status == 502 || reply->status == 504 : reply.error().kind == Kind::kLost;
    if (may_have_acted && !request.repeatable) return Fail(ErrorCode::kIo, "{}", problem);
    MANX_TRY(Pause(retry, problem, request.effort));
  }
}

Result<net::HttpReply> Remote::Send(const Request& request) { return SendTo(base_, request); }

Result<std::string> Remote::BodyOf(Result<net::HttpReply> reply) const {
  if (!reply) return Failure(reply.error());
  if (reply->status / 100 != 2) return Refusal(*reply);
  return std::move(reply->body);
}

Result<std::string> Remote::Call(const Request& request) { return BodyOf(Send(request)); }

Result<std::string> Remote::CallRoot(const Request& request) {
  if (!is_manx_ || !base_.ends_with(kSearchPath)) return InvalidArgument("{} is not the /search of a Manx", base_);
  return BodyOf(SendTo(std::string_view(base_).substr(0, base_.size() - kSearchPath.size()), request));
}

Status Remote::Pause(int retry, std::string_view problem, Effort effort) const {
  if (retry >= reach_.retries || effort == Effort::kOnce) return Fail(ErrorCode::kUnavailable, "{}", problem);
  if (reached_) Note(fmt::format("{}; trying again ({} of {})", problem, retry + 1, reach_.retries));
  const milliseconds pause = std::min(kFirstPause * (1 << std::min(retry, 10)), kPauseMax);
  if (effort == Effort::kDespiteInterruption || interruption_ == nullptr) {
    std::this_thread::sleep_for(pause);
    return {};
  }
  interruption_->Sleep(pause);
  return interrupted() ? Status(Interrupted()) : Status();
}

// A reason may quote a document, and a proxy's may quote the request.
std::string Remote::Printable(std::string text) const {
  const std::string token = authorization_.substr(authorization_.find(' ') + 1);
  for (const std::string& secret : {token, secret_}) {
    for (std::size_t at = 0; !secret.empty() && (at = text.find(secret, at)) != std::string::npos; at += 3)
      text.replace(at, secret.size(), "***");
  }
  std::string shown;
  for (std::string_view rest = text; !rest.empty() && shown.size() < kReasonBytesMax;) {
    const std::size_t bytes = Utf8CharacterBytes(rest);
    const auto first = static_cast<unsigned char>(rest[0]);
    const bool steers =
        bytes == 0 || first < ' ' || first == 0x7F || (first == 0xC2 && static_cast<unsigned char>(rest[1]) < 0xA0);
    shown += steers ? " " : rest.substr(0, bytes);
    rest.remove_prefix(std::max<std::size_t>(bytes, 1));
  }
  return shown;
}

std::string Remote::Reason(RawValue error) const {
  std::string reason = error.is_object() ? error["reason"].Text() + error["message"].Text() : error.Text();
  if (const std::string cause = error["caused_by"]["reason"].Text(); reason.find(cause) == std::string::npos)
    reason += ": " + cause;
  return Printable(std::move(reason));
}

Failure Remote::Refusal(const net::HttpReply& reply) const {
  const RawValue error = RawValue(reply.body)["error"];
  const bool about_key = reply.status == 401 || reply.status == 403;
  const ErrorCode code = about_key             ? ErrorCode::kForbidden
                         : reply.status == 404 ? ErrorCode::kNotFound
                         : reply.status == 413 ? ErrorCode::kTooLarge
                         : reply.status < 500  ? ErrorCode::kInvalidArgument
                                               : ErrorCode::kIo;
  return Fail(code, "{} answered {}: {}{}", base_, reply.status,
              error.present() ? Reason(error) : Printable(reply.body),
              about_key ? fmt::format(" (its key comes from {})", key_hint_) : "");
}

std::string PathSegment(std::string_view text) {
  if (text == "." || text == "..") return text == "." ? "%2E" : "%2E%2E";
  return net::PercentEncode(text);
}

void Note(std::string_view line) { std::fputs(fmt::format("{}\n", line).c_str(), stderr); }

}  // namespace manx::search::copy
