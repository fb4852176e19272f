#include "media/engine/notifier.h"

#include <algorithm>

#include "base/logging.h"
#include "media/common/crypto.h"
#include "media/engine/instructions.h"
#include "media/remote/courier.h"
#include "media/robots/download.h"

namespace manx::media {
namespace {

constexpr std::size_t kOwedMax = 10;
constexpr std::chrono::seconds kAnswerTimeout{30};
constexpr Duration kPauseMax = std::chrono::hours(1);

std::string PayloadOf(const Record& record) {
  Json status = StatusOf(record, {record.order.origin});
  const auto without = [&](std::string_view what) {
    return std::ranges::count(record.order.notification_payload, what) > 0;
  };
  const auto erase_meta = [](Json& files) {
    for (Json& file : files) file.erase("meta");
  };
  if (without("without_upload_meta_data")) erase_meta(status["uploads"]);
  if (without("without_result_meta_data"))
    std::for_each(status["results"].begin(), status["results"].end(), erase_meta);
  if (without("without_uploads")) status.erase("uploads");
  if (without("without_results")) status.erase("results");
  if (without("without_params")) {
    status.erase("params");
    status.erase("merged_params");
  }
  return JsonText(status);
}

std::string FormOf(const Config& config, const Record& record) {
  const std::string payload = PayloadOf(record);
  std::string form = "transloadit=" + net::PercentEncode(payload);
  if (const auto account = config.accounts.find(record.order.account); account != config.accounts.end()) {
    form += "&signature=" + net::PercentEncode(Signature(account->second.secret, payload));
  }
  return form;
}

}  // namespace

// The records bound the queue: each owes at most kOwedMax.
Notifier::Notifier(const Workshop& workshop, EndedAssemblies& ended, Timer& timer)
    : workshop_(workshop),
      ended_(ended),
      timer_(timer),
      pool_("notifications", workshop.config.transfers, SIZE_MAX, workshop.metrics) {}

void Notifier::Deliver(const Record& record) {
  for (const Delivery& delivery : record.deliveries)
    Schedule(KeyOfAssembly(record.order.id), delivery.id, Duration::zero());
}

Outcome<> Notifier::Replay(const Record& record, const std::string& id, std::string url, Done done) {
  if (record.ended == 0) return Refuse(409, "ASSEMBLY_NOT_FINISHED", "the Assembly has not ended yet");
  if (url.empty()) url = record.order.notify_url;
  if (url.empty()) return Refuse("ASSEMBLY_NO_NOTIFY_URL", "neither the Assembly nor this request has a notify_url");
  MANX_TRY(CheckNotifyUrl(workshop_, url));
  if (record.deliveries.size() >= kOwedMax)
    return Refuse(429, "RATE_LIMIT_REACHED", "{} notifications of this Assembly are still being tried", kOwedMax);
  const std::string key = KeyOfAssembly(record.order.id);
  MANX_TRY(ended_.Change(key, [&](Record& latest) {
    latest.deliveries.push_back({id, url});
    latest.notify_status = "processing";
  }));
  Schedule(key, id, Duration::zero(), std::move(done));
  return {};
}

void Notifier::Schedule(const std::string& key, const std::string& id, Duration delay, Done done) {
  timer_.After(delay, [this, key, id, done = std::move(done)] {
    std::ignore = pool_.Submit([this, key, id, done] {
      const Outcome<> outcome = Attempt(key, id);
      if (done) done(outcome);
    });
  });
}

Outcome<> Notifier::Attempt(const std::string& key, const std::string& id) {
  const Error stopped{ErrorCode::kUnavailable, "the server is stopping"};
  if (stopping_) return Refusal(stopped);
  MANX_ASSIGN(const Record record, ended_.Load(key));
  const auto delivery = std::ranges::find(record.deliveries, id, &Delivery::id);
  if (delivery == record.deliveries.end()) return {};
  const auto until = std::chrono::steady_clock::now() + kAnswerTimeout;
  const Courier courier(workshop_.config.addresses,
                        [&] { return stopping_ || std::chrono::steady_clock::now() > until; });
  const std::string form = FormOf(workshop_.config, record);
  const Sent sent = courier.Send({.method = "POST",
                                  .url = net::ParseUrl(delivery->url).value_or(net::Url()).text,
                                  .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
                                  .body = form,
                                  .take_reply = [](const net::HttpReply&, std::string_view) { return true; }});
  if (!sent && stopping_) return Refusal(stopped);

  const bool taken = sent && sent->status == 200;
  const std::string error = taken  ? ""
                            : sent ? fmt::format("the receiver answered {}", sent->status)
                                   : sent.error().message;
  const std::size_t attempts = delivery->attempts + 1;
  const bool last = taken || attempts >= workshop_.config.notify_attempts ||
                    (!sent && sent.error().kind == net::HttpFailure::Kind::kBarred);
  const auto noted = ended_.Change(key, [&](Record& latest) {
    const auto owed = std::ranges::find(latest.deliveries, id, &Delivery::id);
    owed->attempts = attempts;
    if (last) latest.deliveries.erase(owed);
    latest.notify_status = taken ? "successful" : last ? "failed" : "processing";
    latest.notify_response_code = sent ? sent->status : 0;
    latest.notify_error = error;
  });
  if (!noted) LogWarning("a notification's outcome cannot be saved: {}", noted.error().message);
  workshop_.metrics
      .GetCounter("manx_media_notifications_total", "Attempts to deliver a notification.",
                  {{"outcome", taken  ? "delivered"
                               : last ? "failed"
                                      : "retried"}})
      .Add();
  if (taken) return {};
  if (last) {
    LogWarning("gave up notifying {} after {} attempts: {}", ShownUrl(delivery->url), attempts, error);
  } else {
    Schedule(
        key, id,
        std::min(std::min(workshop_.config.notify_backoff, kPauseMax) * (1 << std::min<std::size_t>(attempts - 1, 24)),
                 kPauseMax));
  }
  return Refuse(502, "ASSEMBLY_NOTIFICATION_NOT_REPLAYED", "{}", error);
}

void Notifier::Stop() {
  stopping_ = true;
  pool_.Stop();
}

}  // namespace manx::media
