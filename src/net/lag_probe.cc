#include "net/lag_probe.h"

#include <sys/timerfd.h>

namespace manx::net {
namespace {

constexpr std::chrono::nanoseconds kPeriod = std::chrono::milliseconds(20);

}  // namespace

LagProbe::LagProbe(EventLoop& loop, Duration wait_max, Histogram& lags)
    : descriptor_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)),
      timer_(loop, descriptor_),
      lags_(lags),
      congestion_(wait_max) {}

void LagProbe::OnReady() {
  const SteadyTime now = SteadyNow();
  lags_.Record(now - due_);
  congestion_.Observe(due_, now);
  Arm(now);
}

void LagProbe::Arm(SteadyTime now) {
  due_ = now + kPeriod;
  // Setting the timer also clears its last expiry.
  const itimerspec setting{.it_value = {.tv_nsec = kPeriod.count()}};
  timerfd_settime(descriptor_, 0, &setting, nullptr);
  timer_.AwaitReadable(shared_from_this());
}

}  // namespace manx::net
