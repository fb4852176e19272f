#pragma once

#include <cstddef>
#include <memory>

#include "base/congestion.h"
#include "base/metrics.h"
#include "net/event_loop.h"
#include "net/reply.h"

namespace manx::net {

// Measures how long a socket that has become ready waits for its loop. A timer's descriptor queues in the kernel's
// ready list among the sockets, so it waits as long as they do. Use it on the loop.
class LagProbe final : public Socket::Owner, public std::enable_shared_from_this<LagProbe> {
 public:
  // Throws when there is no descriptor left.
  LagProbe(EventLoop& loop, Duration wait_max, Histogram& lags);

  void Start() { Arm(SteadyNow()); }
  void Close() { timer_.Close(); }

  // Whether a request that is read at `now` has waited too long, in an overload that lasts.
  [[nodiscard]] bool Refuses(std::size_t connections, SteadyTime now) const {
    return congestion_.Refuses(connections, due_, now);
  }

 private:
  void OnReady() override;
  void Arm(SteadyTime now);

  const int descriptor_;
  Socket timer_;
  Histogram& lags_;
  Congestion congestion_;
  SteadyTime due_;
};

}  // namespace manx::net
