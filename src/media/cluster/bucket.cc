#include "media/cluster/bucket.h"

#include "base/logging.h"

namespace manx::media {
namespace {

using std::chrono::steady_clock;

constexpr std::chrono::milliseconds kRefusalSpan{200};

}  // namespace

Bucket::Bucket(Workshop& workshop)
    : workshop_(workshop),
      config_(*workshop.config.bucket),
      transfers_(workshop.metrics.GetGauge("manx_media_bucket_transfers", "Requests to cluster.s3 under way.")),
      failures_(
          workshop.metrics.GetCounter("manx_media_bucket_failures_total", "Requests to cluster.s3 that failed.")) {}

Status Bucket::Enter(Instant deadline) {
  std::unique_lock lock(mutex_);
  const auto mine = waiting_.emplace(waiting_.end());
  const bool has_turn = mine->wait_until(lock, deadline, [&] {
    return mine == waiting_.begin() && std::cmp_less(transfers_.value(), workshop_.config.transfers);
  });
  waiting_.erase(mine);
  if (!waiting_.empty()) waiting_.front().notify_one();
  if (!has_turn) {
    return Fail(ErrorCode::kUnavailable, "all {} transfers to and from S3 (media.transfers) were busy for {}",
                workshop_.config.transfers, FormatDuration(config_.timeout));
  }
  if (steady_clock::now() < refusing_until_) return Failure(refusal_);
  transfers_.Add(1);
  return {};
}

void Bucket::Leave(const Status& outcome) {
  const std::lock_guard lock(mutex_);
  if (!outcome && outcome.error().code == ErrorCode::kUnavailable) {
    refusal_ = outcome.error();
    refusing_until_ = steady_clock::now() + kRefusalSpan;
  }
  transfers_.Add(-1);
  if (!waiting_.empty()) waiting_.front().notify_one();
}

Status Bucket::Call(const std::function<Status(S3Bucket&)>& request) {
  if (config_.signer.key.empty() || config_.signer.secret.empty()) {
    return Fail(ErrorCode::kUnavailable,
                "S3 is not available: set cluster.s3.key and secret, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
  MANX_TRY(Enter(steady_clock::now() + config_.timeout));
  const Instant deadline = steady_clock::now() + config_.timeout;
  const Courier courier([&] { return stopping_ || steady_clock::now() > deadline; });
  const bool is_own = !config_.endpoint.empty();
  S3Bucket bucket(
      workshop_,
      {is_own ? config_.endpoint : workshop_.config.s3_host, config_.name, config_.region, is_own, config_.signer},
      courier);
  Status outcome = request(bucket);
  if (!outcome && outcome.error().message.find("NoSuchKey") != std::string::npos) {
    outcome = Fail(ErrorCode::kCorrupt, "the bucket lacks an object that PostgreSQL lists");
  } else if (!outcome) {
    outcome = Fail(ErrorCode::kUnavailable, "S3 is not available: {}",
                   steady_clock::now() > deadline ? "a request took over " + FormatDuration(config_.timeout)
                                                  : outcome.error().message);
  }
  Leave(outcome);
  if (!outcome && !stopping_) {
    failures_.Add();
    if (warnings_.Admit()) LogWarning("cluster.s3: {}", outcome.error().message);
  }
  return outcome;
}

Status Bucket::Write(const std::string& object, const storage::File& file, std::uint64_t begin, std::uint64_t end) {
  return Call([&](S3Bucket& bucket) { return bucket.Write(config_.prefix + object, file, begin, end); });
}

Status Bucket::Write(const std::string& object, std::string_view bytes) {
  return Call([&](S3Bucket& bucket) { return bucket.Write(config_.prefix + object, bytes); });
}

Status Bucket::Read(const std::string& object, std::uint64_t offset, std::uint64_t count, const S3Bucket::Taker& take) {
  // The taker's failure is not the bucket's.
  Status taken;
  MANX_TRY(Call([&](S3Bucket& bucket) {
    const Status read =
        bucket.Read(config_.prefix + object, offset, count,
                    [&](std::uint64_t place, std::string_view bytes) { return taken = take(place, bytes); });
    return taken ? read : Status();
  }));
  return taken;
}

Status Bucket::Delete(const std::string& object) {
  return Call([&](S3Bucket& bucket) { return bucket.Delete(config_.prefix + object); });
}

}  // namespace manx::media
