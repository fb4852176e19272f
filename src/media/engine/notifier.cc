#include "media/engine/notifier.h"

#include <algorithm>

#include "base/logging.h"
#include "media/engine/notification.h"

namespace manx::media {

// The records bound the queue: each owes only a few.
Notifier::Notifier(const Workshop& workshop, EndedAssemblies& ended, Timer& timer)
    : workshop_(workshop),
      ended_(ended),
      timer_(timer),
      pool_("notifications", workshop.config.transfers, SIZE_MAX, workshop.metrics) {}

void Notifier::Deliver(const Record& record) {
  for (const Delivery& delivery : record.deliveries)
    Schedule(KeyOfAssembly(record.order.id), delivery.id, Duration::zero());
}

Status Notifier::Add(const std::string& key, const Delivery& delivery, Done done) {
  MANX_TRY(ended_.Change(key, [&](Record& latest) { Notification::Owe(latest, delivery); }));
  Schedule(key, delivery.id, Duration::zero(), std::move(done));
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
  const auto tried = Notification::Post(workshop_, record, *delivery, [this] { return stopping_.load(); });
  if (!tried) return Refusal(stopped);
  const auto noted = ended_.Change(key, [&](Record& latest) { tried->NoteIn(latest); });
  if (!noted) LogWarning("a notification's outcome cannot be saved: {}", noted.error().message);
  if (!tried->last) Schedule(key, id, tried->pause);
  return tried->AsOutcome();
}

void Notifier::Stop() {
  stopping_ = true;
  pool_.Stop();
}

}  // namespace manx::media
