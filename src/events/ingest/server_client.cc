#include "events/ingest/server_client.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/json_reader.h"
#include "base/text.h"
#include "net/advice.h"

namespace manx::events {
namespace {

using std::chrono::steady_clock;

constexpr std::chrono::milliseconds kFirstPause(250);
constexpr std::chrono::milliseconds kPauseMax(4000);
// After an interruption, the answer on its way is still worth this wait: it spares the user a doubt.
constexpr std::chrono::seconds kLastWait(2);
// A server that has never answered is more likely a wrong address than a restart.
constexpr int kFirstContactRetriesMax = 2;
constexpr std::size_t kErrorNestingMax = 16;

std::string ExplainRefusal(const net::HttpReply& reply, std::string_view command) {
  std::string message = ManxMessage(reply).value_or(Quote(Trim(reply.body)));
  if (reply.status == 400) return message;
  const bool about_key = reply.status == 401 || reply.status == 403;
  return fmt::format("the server answered {}: {}{}", reply.status, message,
                     about_key ? fmt::format(" (manx {} takes a key from --key or MANX_KEY)", command) : "");
}

}  // namespace

std::optional<std::string> ManxMessage(const net::HttpReply& reply) {
  const Buffer body(reply.body);
  const auto json = ParseJson(body, kErrorNestingMax);
  std::string_view message;
  if (!json || (*json)["error"]["message"].get(message) != simdjson::SUCCESS) return std::nullopt;
  return std::string(message);
}

ServerClient::ServerClient(Options options, const Interruption& interruption, Progress& progress)
    : options_(std::move(options)), interruption_(interruption), progress_(progress) {}

std::string ServerClient::UrlOf(std::string_view path) const {
  std::string_view base = options_.url;
  while (base.ends_with('/')) base.remove_suffix(1);
  return fmt::format("{}{}", base, path);
}

Result<std::string> ServerClient::Call(net::HttpCall call) {
  using Kind = net::HttpFailure::Kind;
  call.url = UrlOf(call.url);
  if (!options_.key.empty()) call.headers.emplace_back("Authorization", "Bearer " + options_.key);
  std::optional<steady_clock::time_point> give_up;
  call.cancelled = [&] {
    if (!give_up && interruption_.happened()) give_up = steady_clock::now() + kLastWait;
    return give_up && steady_clock::now() >= *give_up;
  };
  in_doubt_ = false;
  auto pause = kFirstPause;
  for (int retry = 0;; ++retry, pause = std::min(pause * 2, kPauseMax)) {
    auto reply = http_.Send(call);
    reached_ = reached_ || reply.has_value();
    if (reply && reply->status == 200) return std::move(reply->body);
    std::string problem;
    bool passing = false;
    if (reply) {
      problem = ExplainRefusal(*reply, options_.command);
      passing = reply->status == 408 || reply->status == 429 || (reply->status >= 502 && reply->status <= 504);
      // A proxy may fail after it has passed the batch on.
      const bool turned_away = (reply->status == 503 || reply->status == 507) && ManxMessage(*reply);
      in_doubt_ = in_doubt_ || (reply->status >= 500 && !turned_away);
    } else {
      problem = fmt::format("no answer from {}: {}", options_.url, reply.error().message);
      passing = reply.error().kind != Kind::kUnusable;
      in_doubt_ = in_doubt_ || reply.error().kind == Kind::kLost;
    }
    const int retries = reached_ ? options_.retries : std::min(options_.retries, kFirstContactRetriesMax);
    if (!interruption_.happened()) {
      if (!passing || retry >= retries) {
        return Fail(ErrorCode::kUnavailable, "{}{}", problem, reached_ ? "" : net::AdviceOn(reply.error()));
      }
      if (reached_) progress_.Note(fmt::format("{}; trying again ({} of {})", problem, retry + 1, retries));
      interruption_.Sleep(pause);
    }
    if (interruption_.happened()) return Fail(ErrorCode::kUnavailable, "interrupted");
  }
}

}  // namespace manx::events
