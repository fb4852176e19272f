#include "search/opensearch/client.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <utility>

#include "net/base64.h"

namespace manx::search::opensearch {
namespace {

constexpr std::size_t kReplyBytesMax = std::size_t{256} << 20;

// OpenSearch answers some of these with a 5xx, though trying again cannot help.
constexpr auto kRequestFaults =
    std::to_array<std::string_view>({"arithmetic_exception", "date_time_exception", "illegal_argument_exception",
                                     "number_format_exception", "too_complex_to_determinize_exception",
                                     "too_many_buckets_exception", "too_many_clauses", "too_many_nested_clauses"});

const Setting& CauseOf(const Setting& error) {
  const std::vector<Setting>& roots = At(error, {"root_cause"}).children;
  const bool wraps = At(error, {"type"}).text == kSearchPhase.type;
  if (wraps && !roots.empty()) return roots.front();
  const Setting* cause = error.Find("caused_by");
  return wraps && cause != nullptr ? *cause : error;
}

}  // namespace

Failure Unreadable() {
  return Fail(ErrorCode::kUnavailable, "the reply from cluster.opensearch.url is not OpenSearch's");
}

const Setting& At(const Setting& root, std::initializer_list<std::string_view> path) {
  static const Setting none;
  const Setting* place = &root;
  for (const std::string_view key : path) {
    place = place->Find(key);
    if (place == nullptr) return none;
  }
  return *place;
}

std::int64_t IntAt(const Setting& root, std::initializer_list<std::string_view> path) {
  const std::string& text = At(root, path).text;
  std::int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

Client::Client(Config config, Metrics& metrics)
    : config_(std::move(config)),
      headers_{{"Content-Type", "application/json"}},
      calls_(metrics.GetCounter("manx_opensearch_calls_total", "Requests sent to OpenSearch.")),
      failures_(metrics.GetCounter("manx_opensearch_failures_total", "Those that got no reply in time, or a 5xx.")) {
  if (config_.username.empty()) return;
  headers_.emplace_back("Authorization", "Basic " + net::EncodeBase64(config_.username + ":" + config_.password));
}

Result<std::unique_ptr<net::HttpClient>> Client::TakeConnection() {
  std::unique_lock lock(mutex_);
  if (!returned_.wait_for(lock, config_.timeout, [&] { return !idle_.empty() || made_ < config_.connections; })) {
    return Fail(ErrorCode::kUnavailable, "all {} connections to OpenSearch stay busy (cluster.opensearch.connections)",
                config_.connections);
  }
  if (idle_.empty()) {
    ++made_;
    return std::make_unique<net::HttpClient>();
  }
  std::unique_ptr<net::HttpClient> connection = std::move(idle_.back());
  idle_.pop_back();
  return connection;
}

Result<std::string> Client::Send(const Call& call) {
  MANX_ASSIGN(std::unique_ptr<net::HttpClient> connection, TakeConnection());
  auto reply = connection->Send({.method = std::string(call.method),
                                 .url = config_.url + call.path,
                                 .headers = headers_,
                                 .body = call.body,
                                 .timeout = call.timeout.count() > 0 ? call.timeout : config_.timeout,
                                 .reply_bytes_max = kReplyBytesMax,
                                 .cancelled = call.cancelled,
                                 .authorities = config_.authorities});
  {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(connection));
  }
  returned_.notify_one();
  calls_.Add();
  if (!reply || reply->status >= 500) failures_.Add();
  if (!reply) {
    const bool was_sent = reply.error().kind == net::HttpFailure::Kind::kLost;
    return Fail(ErrorCode::kUnavailable, "OpenSearch {}: {}",
                was_sent ? "gave no whole reply, and may have acted on the request" : "cannot be reached",
                reply.error().message);
  }
  if (reply->status / 100 == 2) return std::move(reply->body);
  return ErrorOf(reply->status, At(Setting::Parse(reply->body).value_or(Setting()), {"error"}));
}

Result<Setting> Client::Ask(const Call& call) {
  MANX_ASSIGN(const std::string body, Send(call));
  Result<Setting> reply = Setting::Parse(body);
  if (!reply || body.empty() || !reply->is_object()) return Unreadable();
  return reply;
}

Failure Client::ErrorOf(std::int64_t status, const Setting& error) const {
  const Setting& cause = CauseOf(error);
  const std::string& type = At(error, {"type"}).text;
  const std::string& cause_type = At(cause, {"type"}).text;
  std::string reason = WithoutPrefix(At(cause, {"reason"}).text);
  if (const std::string& deeper = At(cause, {"caused_by", "reason"}).text; !deeper.empty()) {
    reason += ": " + WithoutPrefix(deeper);
  }
  if (status == 401 || (status == 403 && type != kWriteBlocked.type)) {
    return Fail(ErrorCode::kUnavailable,
                "OpenSearch refuses Manx with {}; check cluster.opensearch's login and its rights", status);
  }
  if (cause_type == kContextMissing.type) return Refuse(kContextMissing, "the search context has ended");
  // A delete with an external version tries to create the index, and a token is no valid name for one.
  if (cause_type == kIndexNotFound.type || type == kInvalidIndexName.type || type == kAliasesNotFound.type) {
    return Refuse(kChanged, "an index or an alias was changed meanwhile; try again");
  }
  if (status == 429) return Refuse(kRejected, "OpenSearch is overloaded: {}", reason);
  const bool of_request = status < 500 || std::ranges::find(kRequestFaults, cause_type) != kRequestFaults.end();
  if (!of_request || !type.ends_with("_exception")) {
    return Fail(ErrorCode::kUnavailable, "OpenSearch answered {} [{}] {}", status, cause_type, reason);
  }
  const ErrorCode code = status == 403   ? ErrorCode::kForbidden
                         : status == 404 ? ErrorCode::kNotFound
                         : status == 409 ? ErrorCode::kConflict
                                         : ErrorCode::kInvalidArgument;
  return Refuse({code, type}, "{}", reason);
}

Status Client::CheckShards(const Setting& shards) const {
  const std::int64_t failed = IntAt(shards, {"failed"});
  if (failed == 0) return {};
  const std::vector<Setting>& failures = At(shards, {"failures"}).children;
  const Setting& cause = failures.empty() ? At(shards, {"failures"}) : At(failures.front(), {"reason"});
  return Refuse(kIncomplete, "{} of {} shards failed in OpenSearch: [{}] {}", failed, IntAt(shards, {"total"}),
                At(cause, {"type"}).text, WithoutPrefix(At(cause, {"reason"}).text));
}

std::string Client::WithoutPrefix(std::string_view text) const {
  std::string kept;
  while (!text.empty()) {
    const bool starts_word = kept.empty() || std::isalnum(static_cast<unsigned char>(kept.back())) == 0;
    if (starts_word && text.starts_with(config_.prefix)) text.remove_prefix(config_.prefix.size());
    kept += text.substr(0, 1);
    text.remove_prefix(std::min<std::size_t>(1, text.size()));
  }
  return kept;
}

}  // namespace manx::search::opensearch
