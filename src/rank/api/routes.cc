#include "rank/api/routes.h"

#include <chrono>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "rank/api/shares.h"
#include "rank/api/wire.h"
#include "rank/ranker.h"
#include "rank/top.h"

namespace manx::rank {
namespace {

// More than these would keep a loop from its other connections for well over half a millisecond.
constexpr std::size_t kInlineBodyBytesMax = std::size_t{256} << 10;
constexpr Duration kInlineWorkMax = std::chrono::milliseconds(1);

Duration EstimateWork(const RankRequest& request) {
  constexpr std::chrono::nanoseconds kReplyValueCost{60};
  constexpr std::size_t kValuesPerInput = 3;  // A name, and a number that is printed twice.
  const std::size_t shown = request.explain ? request.ranker->shown_count() : 0;
  const auto reply_values =
      static_cast<std::int64_t>(request.top * (request.query.candidates.size() + 3 + kValuesPerInput * shown));
  return request.ranker->EstimateWork(request.query) + std::chrono::floor<Duration>(kReplyValueCost * reply_values);
}

class RankRoute : public std::enable_shared_from_this<RankRoute> {
 public:
  RankRoute(std::function<Serving()> current, const Clock& clock, const Limits& limits, WorkPool& pool,
            cluster::Peers* peers)
      : current_(std::move(current)), clock_(clock), limits_(limits), pool_(pool), peers_(peers) {}

  void Handle(const net::ExchangePtr& exchange) const {
    if (exchange->request().body.size() <= kInlineBodyBytesMax) return Start(exchange, Blocking::kNever);
    net::Offload(pool_, exchange, [self = shared_from_this(), exchange] { self->Start(exchange, Blocking::kAllowed); });
  }

 private:
  struct Job {
    Serving serving;
    RankRequest request;
    bool is_stale = false;  // At some peer.
  };

  void Start(const net::ExchangePtr& exchange, Blocking blocking) const {
    Serving serving = current_();
    Result<RankRequest> request = ReadRankRequest(exchange->request().body, *serving.rankers, limits_);
    exchange->EndPhase("parse");
    if (!request) return exchange->Fail(request.error());
    Job job{std::move(serving), std::move(*request)};

    if (blocking == Blocking::kAllowed || EstimateWork(job.request) <= kInlineWorkMax) {
      Result<Buffer> body = Rank(job, *exchange, blocking);
      const bool must_wait = !body && body.error().code == ErrorCode::kWouldBlock && blocking == Blocking::kNever;
      if (!must_wait) return Finish(job, *exchange, std::move(body));
    }
    net::Offload(pool_, exchange, [self = shared_from_this(), exchange, kept = std::make_shared<Job>(std::move(job))] {
      Finish(*kept, *exchange, self->Rank(*kept, *exchange, Blocking::kAllowed));
    });
  }

  Result<Buffer> Rank(Job& job, net::Exchange& exchange, Blocking blocking) const {
    const RankRequest& request = job.request;
    const Ranker& ranker = *request.ranker;
    if (peers_ != nullptr && request.query.size() > 0 && !request.explain && !peers_->placement()->is_alone()) {
      if (blocking == Blocking::kNever) return Fail(ErrorCode::kWouldBlock, "peers share the work");
      const Result<Merged> merged = RankOnPeers(request, job.serving, *peers_, clock_.Now());
      exchange.EndPhase("peers");
      job.is_stale = merged && merged->is_stale;
      if (merged) return WriteRankReply(request, merged->items, {});
      // An error that names a candidate must count them as the caller does, so the whole is tried here.
      if (merged.error().code != ErrorCode::kInvalidArgument) return Failure(merged.error());
    }
    // The batch holds the store, so it ends as soon as nothing more is to be read from it.
    std::optional<Batch> batch;
    MANX_ASSIGN(batch, ranker.Read(request.query, *job.serving.features, clock_.Now(), blocking));
    exchange.EndPhase("lookup");
    MANX_ASSIGN(const std::vector<double> scores, ranker.Score(*batch));
    if (!request.explain) batch.reset();
    exchange.EndPhase("score");
    const std::vector<Ranked> items = Top(scores, request.top);
    exchange.EndPhase("sort");
    std::vector<Input> inputs;
    if (request.explain) {
      MANX_ASSIGN(inputs, ranker.Explain(*batch, items));
      batch.reset();
      exchange.EndPhase("explain");
    }
    Buffer body = WriteRankReply(request, items, inputs);
    exchange.EndPhase("encode");
    return body;
  }

  static void Finish(const Job& job, net::Exchange& exchange, Result<Buffer> body) {
    if (!body) return exchange.Fail(body.error());
    const bool is_stale = job.is_stale || job.serving.features->IsStale(exchange.request().started);
    exchange.Reply({.body = std::move(*body), .headers = net::StaleMark(is_stale)});
  }

  const std::function<Serving()> current_;
  const Clock& clock_;
  const Limits limits_;
  WorkPool& pool_;
  cluster::Peers* const peers_;
};

}  // namespace

void AddRoutes(net::Router& router, std::function<Serving()> current, const Clock& clock, const Limits& limits,
               WorkPool& pool, cluster::Peers* peers) {
  router.Add({"GET", "/rankers", net::Scope::kRead, [current](const net::ExchangePtr& exchange) {
                exchange->Reply({.body = DescribeRankers(*current().rankers)});
              }});
  const auto route = std::make_shared<const RankRoute>(std::move(current), clock, limits, pool, peers);
  router.Add({.method = "POST",
              .pattern = "/rank",
              .scope = net::Scope::kRead,
              .handler = [route](const net::ExchangePtr& exchange) { route->Handle(exchange); }});
}

}  // namespace manx::rank
