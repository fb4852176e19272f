#include "search/api/read_task.h"

#include <cstring>
#include <memory>
#include <string>
#include <utility>

#include "base/json_reader.h"
#include "search/api/read_parameters.h"

namespace manx::search {
namespace {

// Parsing and analysing this much takes under half a millisecond.
constexpr std::size_t kInlineBodyBytesMax = std::size_t{16} << 10;

// Returns whether the request has been answered.
bool Try(const Read& read, net::Exchange& exchange, Stopwatch& watch, Blocking blocking) {
  watch.Resume();
  Result<ReadReply> reply = read(exchange.request(), watch, blocking);
  if (reply) {
    ReplyJson(exchange, std::move(reply->body), reply->status, reply->times.Headers());
  } else if (reply.error().code == ErrorCode::kWouldBlock && blocking == Blocking::kNever) {
    return false;
  } else {
    exchange.Fail(reply.error());
  }
  return true;
}

}  // namespace

void Stopwatch::End(Phase phase) {
  const Instant now = std::chrono::steady_clock::now();
  lengths_[static_cast<std::size_t>(phase)] += now - std::exchange(last_, now);
  exchange_->EndPhase(kPhaseNames[static_cast<std::size_t>(phase)]);
}

void FillInTook(Buffer& reply, std::size_t position, std::chrono::nanoseconds took) {
  const std::string digits = std::to_string(std::chrono::duration_cast<std::chrono::milliseconds>(took).count());
  if (digits.size() > 1) {
    const std::size_t rest = reply.size() - position - 1;
    reply.Extend(digits.size() - 1);
    std::memmove(reply.data() + position + digits.size(), reply.data() + position + 1, rest);
  }
  digits.copy(reply.data() + position, digits.size());
}

void AddRead(net::Router& router, const ApiContext& context, const Endpoint& endpoint, Read read) {
  const auto handler = [&pool = context.pool, is_local = context.catalog.remote() == nullptr,
                        read =
                            std::make_shared<const Read>(std::move(read))](const net::ExchangePtr& exchange) -> Status {
    const net::Request& request = exchange->request();
    MANX_TRY(CheckHints(request));
    Stopwatch watch(*exchange, request.started);
    const bool is_short = is_local && request.body.size() <= kInlineBodyBytesMax;
    if (is_short && Try(*read, *exchange, watch, Blocking::kNever)) return {};
    net::Offload(pool, exchange, [exchange, watch, read]() mutable {
      Try(*read, *exchange, watch, Blocking::kAllowed);
      ReleaseJson();
    });
    return {};
  };
  AddEndpoint(router, context, endpoint, handler);
}

}  // namespace manx::search
