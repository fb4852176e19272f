// What the routes that read documents share: where they run, and where their time goes.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

#include "base/buffer.h"
#include "base/result.h"
#include "net/http.h"
#include "search/api/endpoint.h"
#include "search/opensearch/times.h"

namespace manx::search {

enum class Phase : std::uint8_t { kPermissions, kParse, kQuery, kFetch };
inline constexpr std::array<std::string_view, 4> kPhaseNames{"permissions", "parse", "query", "fetch"};

// Splits one search's time into phases, and reports them in Server-Timing. A phase that comes again adds up.
class Stopwatch {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  Stopwatch(net::Exchange& exchange, Instant start) : exchange_(&exchange), start_(start) {}

  // For another search of the same request, which starts now.
  [[nodiscard]] Stopwatch Anew() const { return {*exchange_, std::chrono::steady_clock::now()}; }

  // Call it where work starts or resumes, so that a wait counts only towards the total.
  void Resume() { last_ = std::chrono::steady_clock::now(); }
  void End(Phase phase);

  [[nodiscard]] std::chrono::nanoseconds Of(Phase phase) const { return lengths_[static_cast<std::size_t>(phase)]; }
  // Up to the end of the last phase.
  [[nodiscard]] std::chrono::nanoseconds total() const { return last_ - start_; }

 private:
  net::Exchange* exchange_;
  Instant start_;
  Instant last_ = start_;
  std::array<std::chrono::nanoseconds, kPhaseNames.size()> lengths_{};
};

// Inserts the whole milliseconds of `took` in place of the digit at `position`.
void FillInTook(Buffer& reply, std::size_t position, std::chrono::nanoseconds took);

struct ReadReply {
  Buffer body;
  int status = 200;
  opensearch::Times times = {};
};

using Read = std::function<Result<ReadReply>(const net::Request& request, Stopwatch& watch, Blocking blocking)>;

// Adds routes that answer with what `read` gives. It is tried on an event loop, unless the body is large or the indexes
// are remote, and again on the pool if it would block; so it must have no effect before it succeeds.
void AddRead(net::Router& router, const ApiContext& context, const Endpoint& endpoint, Read read);

// What a Read answers on an event loop when it knows that it would block.
inline Failure NeedsPool() { return Failure(Error{ErrorCode::kWouldBlock, {}}); }

}  // namespace manx::search
