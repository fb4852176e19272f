#include "features/api/routes.h"

#include <utility>

#include "features/api/feast_json.h"
#include "features/api/matrix.h"
#include "features/api/push_routes.h"

namespace manx::features {
namespace {

// Each is about half a millisecond of work; more goes to the pool.
constexpr std::size_t kInlineBodyBytesMax = std::size_t{128} << 10;
constexpr std::size_t kInlineMatrixCellsMax = 500'000;
constexpr std::size_t kInlineExactCellsMax = 8'000;

Failure TooLongForLoop() { return Fail(ErrorCode::kWouldBlock, "this is work for the pool"); }

struct Reads {
  Result<net::Response> Online(net::Exchange& exchange, Blocking blocking) const {
    auto request = ParseOnlineRequest(exchange.request().body, limits);
    if (!request) return FeastError(422, request.error().message);
    const bool by_service = !request->query.feature_service.empty();
    const auto served = catalog();
    const auto selection = Selection::Make(*served, std::move(request->query), limits);
    if (!selection && selection.error().code == ErrorCode::kNotFound) {
      return FeastException(404, by_service ? "FeatureServiceNotFoundException" : "FeatureViewNotFoundException",
                            selection.error().message);
    }
    if (!selection) return Failure(selection.error());
    const auto names = ColumnNames(*selection, request->full_feature_names);
    if (!names) return FeastException(400, "FeatureNameCollisionError", names.error().message);
    if (blocking == Blocking::kNever && OnlineValues::CostOf(*selection) > kInlineExactCellsMax)
      return TooLongForLoop();
    exchange.EndPhase("parse");

    MANX_ASSIGN(OnlineValues values, OnlineValues::Read(*selection, clock.Now(), blocking));
    if (!request->takes_empty_lists) MakeEmptyListsNull(values);
    exchange.EndPhase("read");
    net::Response response{.body = WriteOnlineReply(*selection, *names, values),
                           .headers = net::StaleMark(served->IsStale(exchange.request().started))};
    exchange.EndPhase("encode");
    return response;
  }

  Result<net::Response> Matrix(net::Exchange& exchange, Blocking blocking) const {
    MANX_ASSIGN(OnlineRequest request, ParseOnlineRequest(exchange.request().body, limits));
    request.query.numbers_only = true;
    const auto served = catalog();
    MANX_ASSIGN(const Selection selection, Selection::Make(*served, std::move(request.query), limits));
    if (blocking == Blocking::kNever && selection.row_count * selection.outputs.size() > kInlineMatrixCellsMax) {
      return TooLongForLoop();
    }
    exchange.EndPhase("parse");
    MANX_ASSIGN(Buffer matrix, ReadMatrix(selection, clock.Now(), blocking));
    exchange.EndPhase("read");
    return net::Response{.content_type = "application/octet-stream",
                         .body = std::move(matrix),
                         .headers = net::StaleMark(served->IsStale(exchange.request().started))};
  }

  std::function<std::shared_ptr<const Catalog>()> catalog;
  const Clock& clock;
  Limits limits;
};

using Method = Result<net::Response> (Reads::*)(net::Exchange&, Blocking) const;

// Tries the request on the event loop, and starts it again on the pool if it turns out to be too much for that.
auto Handler(const std::shared_ptr<const Reads>& reads, Method method, WorkPool& pool) {
  return [reads, method, &pool](const net::ExchangePtr& exchange) {
    const auto answer = [reads, method, exchange](Blocking blocking) {
      Result<net::Response> response = (*reads.*method)(*exchange, blocking);
      if (!response && response.error().code == ErrorCode::kWouldBlock) return false;
      response ? exchange->Reply(std::move(*response)) : exchange->Fail(response.error());
      return true;
    };
    if (exchange->request().body.size() <= kInlineBodyBytesMax && answer(Blocking::kNever)) return;
    net::Offload(pool, exchange, [answer] { answer(Blocking::kAllowed); });
  };
}

}  // namespace

void AddRoutes(net::Router& router, std::function<std::shared_ptr<const Catalog>()> catalog, const Clock& clock,
               const Limits& limits, WorkPool& pool) {
  AddPushRoutes(router, catalog, clock, limits, pool);
  const auto reads = std::make_shared<const Reads>(Reads{std::move(catalog), clock, limits});
  router.SetErrorStyle("/features/", FeastError);
  router.SetErrorStyle("/features/matrix", net::ErrorResponse);
  router.Add({"POST", "/features/get-online-features", net::Scope::kRead, Handler(reads, &Reads::Online, pool)});
  router.Add({"POST", "/features/matrix", net::Scope::kRead, Handler(reads, &Reads::Matrix, pool)});
  router.Add(
      {"GET", "/features/health", net::Scope::kOpen, [](const net::ExchangePtr& exchange) { exchange->Reply({}); }});
}

}  // namespace manx::features
