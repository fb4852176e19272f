#include "net/telemetry/telemetry.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/clock.h"
#include "base/logging.h"
#include "base/threads.h"
#include "net/http_client.h"

namespace manx::net {
namespace {

constexpr std::size_t kQueuedMax = 16'384;
constexpr std::size_t kBatchMax = 512;
constexpr std::chrono::milliseconds kPeriod{200};
constexpr std::chrono::seconds kLastChance{2};
constexpr int kAttemptsMax = 3;

using Batch = std::span<const FinishedRequest>;
using GiveUp = std::function<bool()>;

class Collector {
 public:
  explicit Collector(const TelemetryConfig& config) : config_(config) {}

  bool Send(Batch batch, const GiveUp& give_up) {
    const Buffer body = OtlpBody(config_.service_name, batch);
    HttpCall call{.method = "POST",
                  .url = config_.otlp_url,
                  .headers = config_.otlp_headers,
                  .body = body.view(),
                  .timeout = std::chrono::seconds(10),
                  .reply_bytes_max = 1 << 20,
                  .cancelled = give_up};
    call.headers.emplace_back("Content-Type", "application/json");
    for (int attempt = 1; !give_up(); ++attempt) {
      const auto reply = client_.Send(call);
      if (reply && reply->status / 100 == 2) {
        failing_ = false;
        return true;
      }
      if (!std::exchange(failing_, true)) {
        LogWarning("spans cannot be exported: {}",
                   reply ? fmt::format("the collector answered {}", reply->status) : reply.error().message);
      }
      const bool may_pass = !reply || reply->status == 429 || (reply->status >= 502 && reply->status <= 504);
      if (!may_pass || attempt == kAttemptsMax) break;
      std::this_thread::sleep_for(attempt * kPeriod);
    }
    return false;
  }

 private:
  const TelemetryConfig& config_;
  HttpClient client_;
  bool failing_ = false;
};

}  // namespace

class Telemetry::Outlet {
 public:
  // `send` gives false when the batch is lost.
  Outlet(const char* name, Metrics& metrics, std::function<bool(Batch, const GiveUp&)> send)
      : send_(std::move(send)),
        queued_(
            metrics.GetGauge("manx_telemetry_queued", "Requests that wait to be logged or exported.", {{"to", name}})),
        sent_(metrics.GetCounter("manx_telemetry_sent_total", "Requests logged or exported.", {{"to", name}})),
        dropped_(metrics.GetCounter("manx_telemetry_dropped_total", "Requests that could not be.", {{"to", name}})),
        thread_([this, name](const std::stop_token& stop) { Run(name, stop); }) {}

  void Add(FinishedRequest request) {
    const std::lock_guard lock(mutex_);
    if (queue_.size() >= kQueuedMax) return dropped_.Add();
    queue_.push_back(std::move(request));
    queued_.Add(1);
    if (queue_.size() == kQueuedMax / 4) wake_.notify_one();
  }

 private:
  void Run(const char* name, const std::stop_token& stop) {
    BecomeThread(ThreadKind::kWorker, name);
    std::optional<SteadyTime> deadline;
    const GiveUp give_up = [&] {
      if (stop.stop_requested() && !deadline) deadline = SteadyNow() + kLastChance;
      return deadline && SteadyNow() > *deadline;
    };
    std::vector<FinishedRequest> taken;
    for (bool last = false; !last; taken.clear()) {
      {
        std::unique_lock lock(mutex_);
        wake_.wait_for(lock, stop, kPeriod, [this] { return queue_.size() >= kQueuedMax / 4; });
        last = stop.stop_requested();
        taken.swap(queue_);
      }
      for (Batch rest = taken; !rest.empty();) {
        const Batch batch = rest.first(std::min(rest.size(), kBatchMax));
        (send_(batch, give_up) ? sent_ : dropped_).Add(batch.size());
        queued_.Add(-std::ssize(batch));
        rest = rest.subspan(batch.size());
      }
    }
  }

  const std::function<bool(Batch, const GiveUp&)> send_;
  Gauge& queued_;
  Counter& sent_;
  Counter& dropped_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::vector<FinishedRequest> queue_;
  std::jthread thread_;
};

Telemetry::Telemetry(TelemetryConfig config, Metrics& metrics) : config_(std::move(config)) {
  if (config_.logged != TelemetryConfig::Logged::kNone) {
    log_ = std::make_unique<Outlet>("log", metrics, [](Batch batch, const GiveUp&) {
      std::ranges::for_each(batch, LogRequest);
      return true;
    });
  }
  if (!config_.otlp_url.empty()) {
    spans_ = std::make_unique<Outlet>("otlp", metrics,
                                      std::bind_front(&Collector::Send, std::make_shared<Collector>(config_)));
  }
}

Telemetry::~Telemetry() = default;

void Telemetry::Record(FinishedRequest request, bool is_error) {
  request.ended = Clock::MachineTime();
  if (Logs(is_error)) log_->Add(request);
  if (spans_ && request.trace.sampled) spans_->Add(std::move(request));
}

}  // namespace manx::net
