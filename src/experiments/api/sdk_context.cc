#include "experiments/api/sdk_context.h"

#include <chrono>
#include <utility>

namespace manx::experiments {
namespace {

// Each takes a few tenths of a millisecond.
constexpr std::size_t kLoopBodyBytesMax = std::size_t{32} << 10;
constexpr std::size_t kLoopReplyBytesMax = std::size_t{256} << 10;

using Steady = std::chrono::steady_clock;

// Times one request for StatsD, if there is one.
class Stopwatch {
 public:
  Stopwatch(Statsd* statsd, std::string_view name)
      : statsd_(statsd), name_(name), start_(statsd != nullptr ? Steady::now() : Steady::time_point()) {}

  void Finish(net::Exchange& exchange, Result<net::Response>&& response) const {
    if (statsd_ != nullptr) statsd_->RecordLatency(name_, Steady::now() - start_);
    response ? exchange.Reply(std::move(*response)) : exchange.Fail(response.error());
  }

 private:
  Statsd* statsd_;
  std::string_view name_;
  Steady::time_point start_;
};

}  // namespace

std::function<void(const net::ExchangePtr&)> InlineOrPooled(const SdkContext& context, std::string_view name,
                                                            Attempt attempt) {
  return [&context, name, attempt = std::move(attempt)](const net::ExchangePtr& exchange) {
    const Stopwatch stopwatch(context.statsd, name);
    Result<net::Response> response = attempt(exchange->request(), Blocking::kNever);
    if (response || response.error().code != ErrorCode::kWouldBlock)
      return stopwatch.Finish(*exchange, std::move(response));
    net::Offload(context.pool, exchange, [attempt, exchange, stopwatch] {
      stopwatch.Finish(*exchange, attempt(exchange->request(), Blocking::kAllowed));
    });
  };
}

void Record(const SdkContext& context, const FlagState& state, std::string_view key, const Decision& decision) {
  for (const Assignment& exposure : decision.exposures) {
    const std::string unit = exposure.Unit();
    context.exposures.Add(ExposureView{.experiment = exposure.experiment->key,
                                       .variation = exposure.variation().key,
                                       .attribute = exposure.hash_attribute,
                                       .unit = unit,
                                       .phase = state.definitions.PhaseOf(exposure.experiment->key)});
    if (context.statsd != nullptr) context.statsd->CountExposure(exposure.experiment->key, exposure.variation().key);
  }
  if (context.statsd != nullptr) context.statsd->CountDecision(key, SourceName(decision.source));
}

Result<Value> ReadBody(const net::Request& request, std::size_t bytes_max, const Limits& limits, Blocking blocking) {
  const std::size_t bytes = request.body.size();
  if (bytes > bytes_max) {
    return Fail(ErrorCode::kTooLarge, "the body has {} bytes, and this route takes {}", bytes, bytes_max);
  }
  if (blocking == Blocking::kNever && bytes > kLoopBodyBytesMax) return Fail(ErrorCode::kWouldBlock, "a long body");
  return Value::Parse(request.body, limits.nesting_max);
}

Status CheckReplySize(std::size_t bytes, Blocking blocking) {
  if (blocking == Blocking::kNever && bytes > kLoopReplyBytesMax) return Fail(ErrorCode::kWouldBlock, "a long reply");
  return {};
}

}  // namespace manx::experiments
