#include "features/api/push_routes.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "features/api/countdown.h"
#include "features/api/feast_json.h"
#include "features/api/pushed_rows.h"

namespace manx::features {
namespace {

// A body this small takes about as long to read as to hand to the pool and back.
constexpr std::size_t kInlineBytesMax = std::size_t{4} << 10;

using Views = std::vector<const ViewConfig*>;

Status CheckDestination(const PushRequest& request) {
  if (request.to == "offline") {
    return InvalidArgument(
        "there is no offline store; push with 'to': 'online', and the log keeps the rows for backfill");
  }
  if (request.to != "online" && request.to != "online_and_offline") {
    return InvalidArgument("'to' is 'online' or 'online_and_offline', not {}", Quote(request.to));
  }
  return {};
}

Result<Views> ViewsOfSource(const Catalog& catalog, const PushRequest& request) {
  Views views;
  for (const auto& plan : catalog.config->views) {
    if (plan->view.push_source == request.target) views.push_back(&plan->view);
  }
  if (!views.empty()) return views;
  std::vector<std::string> sources;
  for (const auto& plan : catalog.config->views) {
    const ViewConfig& view = plan->view;
    if (view.is_pushed() && std::ranges::count(sources, view.push_source) == 0) sources.push_back(view.push_source);
  }
  return Fail(ErrorCode::kNotFound, "there is no push source {}{}", Quote(request.target),
              Suggest(request.target, sources));
}

Result<Views> ViewOfName(const Catalog& catalog, const PushRequest& request) {
  MANX_ASSIGN(const View* found, catalog.FindView(request.target));
  const ViewConfig& view = found->plan().view;
  if (view.is_pushed()) return Views{&view};
  return InvalidArgument("the view {} aggregates events; send them to /events/{}", Quote(view.name), view.stream);
}

// What the two routes differ in.
struct Endpoint {
  std::string_view path;
  std::string_view target_field;
  Result<Views> (*find_views)(const Catalog&, const PushRequest&);
  int unknown_status;
  std::string_view unknown_exception;
  std::string_view acknowledgement;
};
constexpr Endpoint kPush{"/features/push", "push_source_name", ViewsOfSource, 422, "PushSourceNotFoundException", ""};
constexpr Endpoint kWrite{
    "/features/write-to-online-store", "feature_view_name", ViewOfName, 404, "FeatureViewNotFoundException", "null"};

struct Pushes {
  void Take(const Endpoint& endpoint, const net::ExchangePtr& exchange) const {
    const auto request = PushRequest::Parse(exchange->request().body.view(), endpoint.target_field, limits);
    if (!request && request.error().code == ErrorCode::kTooLarge) return exchange->Fail(request.error());
    if (!request) return exchange->Reply(FeastError(422, request.error().message));
    if (const Status checked = CheckDestination(*request); !checked) return exchange->Fail(checked.error());
    const auto served = catalog();
    const auto views = endpoint.find_views(*served, *request);
    if (!views && views.error().code == ErrorCode::kNotFound) {
      return exchange->Reply(
          FeastException(endpoint.unknown_status, endpoint.unknown_exception, views.error().message));
    }
    if (!views) return exchange->Fail(views.error());

    // No view gets any rows until all can.
    const auto arrival = events::Arrival::At(clock);
    std::vector<events::Batch> batches;
    for (const ViewConfig* view : *views) {
      auto batch = ReadPushedRows(request->frame, served->StreamOf(*view).config(), arrival, limits);
      if (!batch) return exchange->Fail(Within("the view " + Quote(view->name), batch.error()).value());
      batches.push_back(std::move(*batch));
    }
    exchange->EndPhase("parse");
    const auto answer = [exchange, body = endpoint.acknowledgement](const Status& outcome, bool any_stored) {
      exchange->EndPhase("store");
      if (outcome) return exchange->Reply({.body = Buffer(body)});
      Error error = outcome.error();
      if (any_stored) error.message += " (other views of the push source have the rows; it is safe to send them again)";
      exchange->Fail(error);
    };
    const auto countdown = std::make_shared<Countdown>(batches.size(), answer);
    const auto done = [countdown](const Result<events::Stored>& stored) { countdown->Note(stored.map([](auto) {})); };
    for (std::size_t i = 0; i < batches.size(); ++i) {
      batches[i].size() == 0 ? done(events::Stored{})
                             : served->StreamOf(*(*views)[i]).Store(std::move(batches[i]), "", done);
    }
  }

  std::function<std::shared_ptr<const Catalog>()> catalog;
  const Clock& clock;
  Limits limits;
};

}  // namespace

void AddPushRoutes(net::Router& router, std::function<std::shared_ptr<const Catalog>()> catalog, const Clock& clock,
                   const Limits& limits, WorkPool& pool) {
  const auto pushes = std::make_shared<const Pushes>(Pushes{std::move(catalog), clock, limits});
  for (const Endpoint* endpoint : {&kPush, &kWrite}) {
    const auto handler = [pushes, endpoint, &pool](const net::ExchangePtr& exchange) {
      if (exchange->request().body.size() <= kInlineBytesMax) return pushes->Take(*endpoint, exchange);
      net::Offload(pool, exchange, [pushes, endpoint, exchange] { pushes->Take(*endpoint, exchange); });
    };
    router.Add({"POST", std::string(endpoint->path), net::Scope::kWrite, handler});
  }
}

}  // namespace manx::features
