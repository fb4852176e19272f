// A response on its way to the wire.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <span>
#include <string_view>

#include "base/buffer.h"
#include "net/byte_budget.h"
#include "net/http.h"
#include "net/telemetry/trace.h"

namespace manx::net {

using SteadyTime = std::chrono::steady_clock::time_point;

inline SteadyTime SteadyNow() { return std::chrono::steady_clock::now(); }

// Where a request's time went, from its first byte on.
class Timeline {
 public:
  struct Phase {
    std::string_view name;
    std::chrono::nanoseconds length;
  };

  explicit Timeline(SteadyTime start) : start_(start), last_(start) {}

  // A name that comes again adds to its phase. Past kPhasesMax names, the time counts only towards the total.
  void EndPhase(std::string_view name);

  [[nodiscard]] SteadyTime start() const { return start_; }
  [[nodiscard]] std::span<const Phase> phases() const { return {phases_.data(), count_}; }

 private:
  static constexpr std::size_t kPhasesMax = 12;

  SteadyTime start_;
  SteadyTime last_;
  std::size_t count_ = 0;
  std::array<Phase, kPhasesMax> phases_;
};

struct OutgoingReply {
  Response response;
  Timeline timeline;
  const Route* route;  // Null when none matched.
  bool head_only;
  ByteLease lease;
  Trace trace;

  // What follows the head.
  [[nodiscard]] std::string_view body() const;
};

// Appends the status line and headers. `connection` is that header's value, or empty. An event stream is sent in
// chunks if the client `knows_chunks`.
void WriteHead(const OutgoingReply& reply, SteadyTime now, std::string_view connection, bool knows_chunks, Buffer& out);

}  // namespace manx::net
