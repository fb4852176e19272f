#include "base/queue_meter.h"

namespace manx {

QueueMeter::QueueMeter(std::string name, std::size_t queued_max, Duration wait_max, Metrics& metrics)
    : name_(std::move(name)),
      queued_max_(queued_max),
      congestion_(wait_max),
      depth_(metrics.GetGauge("manx_pool_queued", "Work that waits for a thread.", {{"pool", name_}})),
      waits_(WaitsOf(name_, metrics)),
      refused_(
          metrics.GetCounter("manx_pool_refused_total", "Work refused by a full or slow queue.", {{"pool", name_}})) {}

Histogram& QueueMeter::WaitsOf(const std::string& name, Metrics& metrics) {
  return metrics.GetHistogram("manx_pool_wait_seconds", "How long work waited for a thread.", {{"pool", name}});
}

Result<QueueMeter::Instant> QueueMeter::Enter(Instant first) {
  const Instant now = Instant::clock::now();
  if (const bool full = queued_ >= queued_max_; full || congestion_.Refuses(queued_, first, now)) {
    refused_.Add();
    return Fail(ErrorCode::kOverloaded, "{} requests already wait for the {} pool (limits.{}); try again", queued_,
                name_, full ? "queued_max" : "queue_wait_max");
  }
  ++queued_;
  depth_.Add(1);
  return now;
}

void QueueMeter::Leave(Instant entered) {
  const Instant now = Instant::clock::now();
  --queued_;
  depth_.Add(-1);
  waits_.Record(now - entered);
  congestion_.Observe(entered, now);
}

}  // namespace manx
