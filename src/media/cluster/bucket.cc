#include "media/cluster/bucket.h"

#include "base/logging.h"

namespace manx::media {
namespace {

using std::chrono::steady_clock;

constexpr std::chrono::milliseconds kRefusalSpan{200};
constexpr std::chrono::milliseconds kCancelPoll{100};

Failure Cancelled() { return Fail(ErrorCode::kUnavailable, "the transfer to or from S3 was given up"); }

// Any answer but a 5xx may concern one object or one right alone, and says nothing about other requests.
bool ConcernsAll(std::string_view failure) {
  return failure.starts_with("S3 answered 5") ||
         !(failure.starts_with("S3 answered ") || failure.starts_with("S3 did not send the range"));
}

// No wait mends these.
bool ConcernsObject(std::string_view failure) {
  return failure.starts_with("S3 answered 403 InvalidObjectState") || failure.starts_with("S3 answered 416");
}

}  // namespace

Bucket::Bucket(Workshop& workshop)
    : workshop_(workshop),
      config_(*workshop.config.bucket),
      transfers_(workshop.metrics.GetGauge("manx_media_bucket_transfers", "Requests to cluster.s3 under way.")),
      failures_(
          workshop.metrics.GetCounter("manx_media_bucket_failures_total", "Requests to cluster.s3 that failed.")) {}

Status Bucket::Enter(const GiveUp& is_cancelled) {
  const Instant deadline = steady_clock::now() + config_.timeout;
  std::unique_lock lock(mutex_);
  const auto mine = waiting_.emplace(waiting_.end());
  bool has_turn = false;
  bool cancelled = false;
  while (!cancelled && steady_clock::now() < deadline) {
    has_turn = mine->wait_for(lock, kCancelPoll, [&] {
      return mine == waiting_.begin() && std::cmp_less(transfers_.value(), workshop_.config.transfers);
    });
    if (has_turn) break;
    lock.unlock();
    cancelled = is_cancelled();
    lock.lock();
  }
  waiting_.erase(mine);
  if (!waiting_.empty()) waiting_.front().notify_one();
  if (cancelled) return Cancelled();
  if (!has_turn) {
    return Fail(ErrorCode::kUnavailable, "all {} transfers to and from S3 (media.transfers) were busy for {}",
                workshop_.config.transfers, FormatDuration(config_.timeout));
  }
  if (steady_clock::now() < refusing_until_) return Failure(refusal_);
  transfers_.Add(1);
  return {};
}

void Bucket::Leave(const Error* outage) {
  const std::lock_guard lock(mutex_);
  if (outage != nullptr) {
    refusal_ = *outage;
    refusing_until_ = steady_clock::now() + kRefusalSpan;
  }
  transfers_.Add(-1);
  if (!waiting_.empty()) waiting_.front().notify_one();
}

Status Bucket::Call(const std::function<Status(S3Bucket&)>& request, const GiveUp& give_up) {
  if (config_.signer.key.empty() || config_.signer.secret.empty()) {
    return Fail(ErrorCode::kUnavailable,
                "S3 is not available: set cluster.s3.key and secret, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
  const GiveUp is_cancelled = [&] { return stopping_ || (give_up && give_up()); };
  if (is_cancelled()) return Cancelled();
  MANX_TRY(Enter(is_cancelled));
  const Instant deadline = steady_clock::now() + config_.timeout;
  const Courier courier([&] { return is_cancelled() || steady_clock::now() > deadline; });
  const bool is_own = !config_.endpoint.empty();
  S3Bucket bucket(
      workshop_,
      {is_own ? config_.endpoint : workshop_.config.s3_host, config_.name, config_.region, is_own, config_.signer},
      courier);
  Status outcome = request(bucket);
  if (outcome || is_cancelled()) {
    Leave(nullptr);
    return outcome ? outcome : Cancelled();
  }
  const std::string failure = outcome.error().message;
  if (failure.find("NoSuchKey") != std::string::npos) {
    outcome = Fail(ErrorCode::kCorrupt, "the bucket lacks an object that PostgreSQL lists");
  } else if (ConcernsObject(failure)) {
    outcome = Fail(ErrorCode::kCorrupt, "an object in the bucket cannot be read: {}", failure);
  } else {
    outcome = Fail(ErrorCode::kUnavailable, "S3 is not available: {}",
                   steady_clock::now() > deadline ? "a request took over " + FormatDuration(config_.timeout) : failure);
  }
  Leave(ConcernsAll(failure) ? &outcome.error() : nullptr);
  failures_.Add();
  if (warnings_.Admit()) LogWarning("cluster.s3: {}", outcome.error().message);
  return outcome;
}

Status Bucket::Write(const std::string& object, const storage::File& file, std::uint64_t begin, std::uint64_t end,
                     const GiveUp& give_up) {
  return Call([&](S3Bucket& bucket) { return bucket.Write(config_.prefix + object, file, begin, end); }, give_up);
}

Status Bucket::Write(const std::string& object, std::string_view bytes) {
  return Call([&](S3Bucket& bucket) { return bucket.Write(config_.prefix + object, bytes); });
}

Status Bucket::Read(const std::string& object, std::uint64_t offset, std::uint64_t count, const S3Bucket::Taker& take,
                    const GiveUp& give_up) {
  // The taker's failure is not the bucket's.
  Status taken;
  const auto request = [&](S3Bucket& bucket) {
    const Status read =
        bucket.Read(config_.prefix + object, offset, count,
                    [&](std::uint64_t place, std::string_view bytes) { return taken = take(place, bytes); });
    return taken ? read : Status();
  };
  MANX_TRY(Call(request, give_up));
  return taken;
}

Status Bucket::Delete(const std::string& object) {
  return Call([&](S3Bucket& bucket) { return bucket.Delete(config_.prefix + object); });
}

}  // namespace manx::media
