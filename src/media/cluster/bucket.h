#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>

#include "base/throttle.h"
#include "media/cluster/patience.h"
#include "media/remote/s3_bucket.h"

namespace manx::media {

// The bucket of `cluster.s3`, with at most `media.transfers` requests at once, in the order of their calls. The
// bucket's time-out bounds a call's wait, and then the call with its retries. An object that is missing,
// archived or cut short is kCorrupt, and whatever else S3 does wrong is kUnavailable. `give_up` ends a call and its
// wait. Safe to call from any thread but an event loop.
class Bucket {
 public:
  explicit Bucket(Workshop& workshop);

  Status Write(const std::string& object, const storage::File& file, std::uint64_t begin, std::uint64_t end,
               const GiveUp& give_up);
  Status Write(const std::string& object, std::string_view bytes);
  // `count` is not 0.
  Status Read(const std::string& object, std::uint64_t offset, std::uint64_t count, const S3Bucket::Taker& take,
              const GiveUp& give_up = nullptr);
  Status Delete(const std::string& object);

  // Calls fail from here on, also those under way.
  void Stop() { stopping_ = true; }

 private:
  using Instant = std::chrono::steady_clock::time_point;

  Status Call(const std::function<Status(S3Bucket&)>& request, const GiveUp& give_up = nullptr);
  Status Enter(const GiveUp& is_cancelled);
  void Leave(const Error* outage);

  Workshop& workshop_;
  const BucketConfig& config_;
  Gauge& transfers_;
  Counter& failures_;
  Throttle warnings_{std::chrono::seconds(10)};
  std::atomic<bool> stopping_ = false;

  std::mutex mutex_;
  std::list<std::condition_variable> waiting_;
  // Just after an outage has shown, callers get it at once, so that those who have piled up behind a hanging bucket
  // drain.
  Error refusal_{};
  Instant refusing_until_;
};

}  // namespace manx::media
