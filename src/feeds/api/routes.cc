#include "feeds/api/routes.h"

#include <chrono>
#include <utility>

#include "base/json_reader.h"
#include "base/logging.h"
#include "base/text.h"
#include "base/throttle.h"
#include "feeds/api/reply.h"
#include "feeds/api/request.h"
#include "feeds/impressions.h"

namespace manx::feeds {
namespace {

// Parsing and analysing this much takes under half a millisecond.
constexpr std::size_t kLoopBodyBytesMax = std::size_t{16} << 10;

// Counts a fault that may come with every request, and logs it once a minute.
class Alarm {
 public:
  explicit Alarm(Counter& counter) : counter_(counter) {}

  void Raise(std::string_view feed, std::string_view message, std::uint64_t count = 1) {
    counter_.Add(count);
    if (throttle_.Admit()) LogWarning("feed {}: {}", Quote(feed), message);
  }

 private:
  Counter& counter_;
  Throttle throttle_{std::chrono::minutes(1)};
};

// A reply that may wait for its page's events to reach the disk.
struct Answer {
  void Send() {
    FinishPage(warnings, body);
    net::Pairs headers = net::StaleMark(is_stale);
    for (auto& header : times.Headers()) headers.push_back(std::move(header));
    exchange->Reply({.body = std::move(body), .headers = std::move(headers)});
  }

  net::ExchangePtr exchange;
  Buffer body;
  std::vector<std::string> warnings;
  bool is_stale;
  search::opensearch::Times times;
};

class FeedRoute : public std::enable_shared_from_this<FeedRoute> {
 public:
  explicit FeedRoute(RouteContext context)
      : context_(std::move(context)),
        decisions_(context_.metrics.GetCounter("manx_decisions_total", "Flags decided.", {{"api", "feed"}})),
        fallbacks_(context_.metrics.GetCounter("manx_feed_fallbacks_total", "Pages whose flag could not be followed.")),
        unlogged_(context_.metrics.GetCounter("manx_feed_unlogged_total", "Items that a feed's log did not take.")) {}

  void Handle(const net::ExchangePtr& exchange) {
    if (exchange->request().body.size() <= kLoopBodyBytesMax) {
      const Status served = Serve(exchange, Blocking::kNever);
      if (served) return;
      if (served.error().code != ErrorCode::kWouldBlock) return exchange->Fail(served.error());
    }
    net::Offload(context_.pool, exchange, [self = shared_from_this(), exchange] {
      if (const Status served = self->Serve(exchange, Blocking::kAllowed); !served) exchange->Fail(served.error());
      ReleaseJson();
    });
  }

 private:
  // A failure has had no effect, and has not replied.
  Status Serve(const net::ExchangePtr& exchange, Blocking blocking) {
    const std::shared_ptr<const Serving> serving = context_.current();
    MANX_ASSIGN(const Order order, ReadOrder(exchange->request(), *serving->config, context_.limits));
    exchange->EndPhase("parse");
    std::shared_ptr<events::Sink> log;
    if (!order.feed->log.empty() && !order.is_preview) {
      MANX_ASSIGN(log, serving->catalog->FindStream(order.feed->log));
    }
    const Time now = context_.clock.Now();
    const bool wants_inputs = order.explains || (log && LogsInputs(log->config()));
    const auto end_stage = [&](std::string_view name) { exchange->EndPhase(name); };
    MANX_ASSIGN(Page page, Page::Make(order, *serving, context_.sources, wants_inputs, now, end_stage, blocking));
    MANX_ASSIGN(Buffer body, BeginPage(page, order, context_.limits.body_bytes_max, blocking));
    exchange->EndPhase("fetch");

    if (!order.is_preview) Record(page, order);
    // The causes name what only the operator need know.
    Answer answer{exchange, std::move(body), order.by_end_user ? std::vector<std::string>() : std::move(page.warnings),
                  serving->catalog->IsStale(exchange->request().started), page.candidates.times()};
    if (!log || page.selection.items.empty()) {
      answer.Send();
      return {};
    }
    auto events = ImpressionsOf(page, order, *serving->config, exchange->RequestId(), log->config(), now,
                                events::Arrival::At(context_.clock));
    Log(*log, std::move(events), page.selection.items.size(), order, std::move(answer));
    return {};
  }

  void Record(const Page& page, const Order& order) {
    page.candidates.CountUses();
    if (!page.choice.fallback_cause.empty()) fallbacks_.Raise(order.feed->name, page.choice.fallback_cause);
    if (!page.choice.pending) return;
    page.choice.pending->Commit();
    decisions_.Add();
  }

  // The user gets the page whatever becomes of its events.
  void Log(events::Sink& log, Result<events::ReadEvents> events, std::size_t count, const Order& order,
           Answer own_answer) {
    auto answer = std::make_shared<Answer>(std::move(own_answer));
    const auto lose = [self = shared_from_this(), feed = order.feed->name, tells = !order.by_end_user](
                          std::size_t lost, std::string_view cause, Answer* waiting) {
      const std::string message = fmt::format("{} items were not logged: {}", lost, cause);
      self->unlogged_.Raise(feed, message, lost);
      if (waiting != nullptr && tells) waiting->warnings.push_back(message);
    };
    if (!events) lose(count, events.error().message, answer.get());
    if (events && events->rejected > 0) lose(events->rejected, events->errors.front().message, answer.get());
    const std::size_t kept = events ? events->batch.size() : 0;
    if (kept == 0 || !order.feed->awaits_log) std::exchange(answer, nullptr)->Send();
    if (kept == 0) return;
    log.Store(std::move(events->batch), "", [answer, lose, kept](const Result<events::Stored>& stored) {
      if (!stored) lose(kept, stored.error().message, answer.get());
      if (!answer) return;
      answer->exchange->EndPhase("log");
      answer->Send();
    });
  }

  const RouteContext context_;
  Counter& decisions_;
  Alarm fallbacks_;
  Alarm unlogged_;
};

}  // namespace

void AddRoutes(net::Router& router, RouteContext context) {
  router.Add({"GET", "/feeds", net::Scope::kRead, [current = context.current](const net::ExchangePtr& exchange) {
                exchange->Reply({.body = DescribeFeeds(*current()->config)});
              }});
  const std::size_t body_bytes_max = std::min(kBodyBytesMax, context.limits.body_bytes_max);
  const auto route = std::make_shared<FeedRoute>(std::move(context));
  router.Add({.method = "POST",
              .pattern = "/feeds/{name}",
              .scope = net::Scope::kRead,
              .handler = [route](const net::ExchangePtr& exchange) { route->Handle(exchange); },
              .body_bytes_max = body_bytes_max,
              .admits_end_users = true});
}

}  // namespace manx::feeds
