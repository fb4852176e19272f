#include "media/engine/notification.h"

#include <algorithm>

#include "base/logging.h"
#include "media/common/crypto.h"
#include "media/remote/courier.h"
#include "media/robots/download.h"
#include "media/store/status.h"

namespace manx::media {
namespace {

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

std::optional<Notification> Notification::Post(const Workshop& workshop, const Record& record, const Delivery& delivery,
                                               const std::function<bool()>& give_up) {
  const auto until = std::chrono::steady_clock::now() + kAnswerTimeout;
  const Courier courier(workshop.config.addresses,
                        [&] { return give_up() || std::chrono::steady_clock::now() > until; });
  const std::string form = FormOf(workshop.config, record);
  const Sent sent = courier.Send({.method = "POST",
                                  .url = net::ParseUrl(delivery.url).value_or(net::Url()).text,
                                  .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
                                  .body = form,
                                  .take_reply = [](const net::HttpReply&, std::string_view) { return true; }});
  if (!sent && give_up()) return std::nullopt;

  Notification tried{delivery.id, delivery.attempts + 1, sent ? sent->status : 0};
  const bool taken = tried.status == 200;
  if (!taken) tried.error = sent ? fmt::format("the receiver answered {}", sent->status) : sent.error().message;
  tried.last = taken || tried.attempts >= workshop.config.notify_attempts ||
               (!sent && sent.error().kind == net::HttpFailure::Kind::kBarred);
  tried.pause = std::min(
      std::min(workshop.config.notify_backoff, kPauseMax) * (1 << std::min<std::size_t>(delivery.attempts, 24)),
      kPauseMax);
  const char* outcome = taken ? "delivered" : tried.last ? "failed" : "retried";
  workshop.metrics
      .GetCounter("manx_media_notifications_total", "Attempts to deliver a notification.", {{"outcome", outcome}})
      .Add();
  if (tried.last && !taken)
    LogWarning("gave up notifying {} after {} attempts: {}", ShownUrl(delivery.url), tried.attempts, tried.error);
  return tried;
}

void Notification::Owe(Record& record, const Delivery& delivery) {
  record.deliveries.push_back(delivery);
  record.notify_status = "processing";
}

void Notification::NoteIn(Record& record) const {
  const auto owed = std::ranges::find(record.deliveries, id, &Delivery::id);
  if (owed == record.deliveries.end()) return;
  owed->attempts = attempts;
  if (last) record.deliveries.erase(owed);
  record.notify_status = status == 200 ? "successful" : last ? "failed" : "processing";
  record.notify_response_code = status;
  record.notify_error = error;
}

Outcome<> Notification::AsOutcome() const {
  if (status == 200) return {};
  return Refuse(502, "ASSEMBLY_NOTIFICATION_NOT_REPLAYED", "{}", error);
}

}  // namespace manx::media
