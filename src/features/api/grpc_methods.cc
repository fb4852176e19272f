#include "features/api/grpc_methods.h"

#include <utility>

#include "features/api/proto_reply.h"
#include "features/api/proto_request.h"
#include "features/online_values.h"

namespace manx::features {
namespace {

using net::grpc::CallPtr;

// Each is about half a millisecond of work; more goes to the pool.
constexpr std::size_t kInlineRequestBytesMax = std::size_t{64} << 10;
constexpr std::size_t kInlineCellsMax = 12'000;

struct GrpcReads {
  Result<Buffer> Online(const net::grpc::Call& call, Blocking blocking) const {
    MANX_ASSIGN(ProtoRequest request, ParseProtoRequest(call.request(), limits));
    const auto served = catalog();
    MANX_ASSIGN(const Selection selection, Selection::Make(*served, std::move(request.query), limits));
    const auto names = ColumnNames(selection, request.full_feature_names);
    if (!names) return InvalidArgument("{}", names.error().message);
    if (blocking == Blocking::kNever && OnlineValues::CostOf(selection) > kInlineCellsMax) {
      return Fail(ErrorCode::kWouldBlock, "this is work for the pool");
    }
    MANX_ASSIGN(const OnlineValues values, OnlineValues::Read(selection, clock.Now(), blocking));
    MANX_TRY(call.CheckWanted());
    return WriteProtoReply(selection, *names, values);
  }

  std::function<std::shared_ptr<const Catalog>()> catalog;
  const Clock& clock;
  Limits limits;
};

}  // namespace

net::grpc::Methods GrpcMethods(std::function<std::shared_ptr<const Catalog>()> catalog, const Clock& clock,
                               const Limits& limits, WorkPool& pool) {
  const auto reads = std::make_shared<const GrpcReads>(GrpcReads{std::move(catalog), clock, limits});
  // Tries the call on the event loop, and starts it again on the pool if it turns out to be too much for that.
  const auto online = [reads, &pool](const CallPtr& call) {
    if (call->request().size() <= kInlineRequestBytesMax) {
      Result<Buffer> reply = reads->Online(*call, Blocking::kNever);
      if (reply || reply.error().code != ErrorCode::kWouldBlock) return call->Answer(std::move(reply));
    }
    net::grpc::Offload(pool, call, [reads, call] { call->Answer(reads->Online(*call, Blocking::kAllowed)); });
  };
  const auto info = [](const CallPtr& call) { call->Answer(WriteProtoInfo(MANX_VERSION)); };
  const auto trailers = [reads](std::chrono::steady_clock::time_point start) {
    return reads->catalog()->IsStale(start) ? net::Pairs{{"manx-stale", "true"}} : net::Pairs();
  };
  const auto reading = [&](const char* path) {
    return net::grpc::Method{.path = path, .scope = net::Scope::kRead, .handler = online, .trailers = trailers};
  };
  return {reading("/feast.serving.ServingService/GetOnlineFeatures"),
          {"/feast.serving.ServingService/GetFeastServingInfo", net::Scope::kRead, info},
          reading("/GrpcFeatureServer/GetOnlineFeatures")};
}

}  // namespace manx::features
