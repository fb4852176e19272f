// What the SDKs' routes share.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "base/limits.h"
#include "base/metrics.h"
#include "base/work_pool.h"
#include "experiments/api/clients.h"
#include "experiments/eval/evaluator.h"
#include "experiments/exposures/exposure_log.h"
#include "experiments/flags/flag_store.h"
#include "experiments/statsd/statsd.h"
#include "net/http.h"

namespace manx::experiments {

// It and all that it names must outlive the server.
struct SdkContext {
  const FlagStore& flags;
  const Clients& clients;
  StickyAssignments* sticky;  // Null when sticky bucketing is off.
  const LiveFeatures& features;
  ExposureLog& exposures;
  Statsd* statsd;  // Null when none is configured.
  WorkPool& pool;
  const Limits& limits;
  Metrics& metrics;
};

// Logs a decision's exposures, and tells StatsD of both.
void Record(const SdkContext& context, const FlagState& state, std::string_view key, const Decision& decision);

// Client keys are public, so their bodies get less room than limits.body_bytes_max.
inline constexpr std::size_t kUserBytesMax = std::size_t{1} << 20;

// A failure must leave no trace, since after kWouldBlock the request is tried again.
using Attempt = std::function<Result<net::Response>(const net::Request& request, Blocking blocking)>;

// Answers on the event loop, or else from the pool. StatsD gets the time under `name`, a literal.
std::function<void(const net::ExchangePtr&)> InlineOrPooled(const SdkContext& context, std::string_view name,
                                                            Attempt attempt);

// Fails with kTooLarge past `bytes_max`, and with kWouldBlock when the body is too long for an event loop.
Result<Value> ReadBody(const net::Request& request, std::size_t bytes_max, const Limits& limits, Blocking blocking);

// Fails with kWouldBlock when a reply of `bytes` is too long to build on an event loop.
Status CheckReplySize(std::size_t bytes, Blocking blocking);

}  // namespace manx::experiments
