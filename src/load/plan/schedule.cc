#include "load/plan/schedule.h"

#include <algorithm>
#include <cmath>

namespace manx::load {
namespace {

double RequestsOf(const Stage& stage) {
  const double requests = (stage.from + stage.to) / 2 * Seconds(stage.duration);
  // 100 a second for 0.07 s is 7, and not a little more.
  return std::abs(requests - std::round(requests)) < 1e-6 ? std::round(requests) : requests;
}

}  // namespace

Result<Schedule> Schedule::Of(const Plan& plan) {
  if (plan.stages.empty()) return InvalidArgument("there are no stages");
  if (plan.warm_up < Nanos::zero() || plan.warm_up > kDurationMax)
    return InvalidArgument("a warm-up lasts at most 12h");
  Schedule schedule;
  double requests = 0;
  if (plan.warm_up > Nanos::zero()) {
    const double rate = plan.stages.front().from > 0 ? plan.stages.front().from : plan.stages.front().to;
    schedule.parts_.push_back({{rate, rate, plan.warm_up}, -plan.warm_up, 0});
    requests = std::ceil(RequestsOf(schedule.parts_.back().stage));
  }
  const double unmeasured = requests;
  Nanos start{};
  for (const Stage& stage : plan.stages) {
    const auto fits = [](double rate) { return rate >= 0 && rate <= kRateMax; };
    if (!fits(stage.from) || !fits(stage.to)) return InvalidArgument("a rate is from 0 to {:.0f} a second", kRateMax);
    if (stage.duration <= Nanos::zero() || stage.duration > kDurationMax - start) {
      return InvalidArgument("each stage needs a duration, and a run lasts at most 12h");
    }
    schedule.parts_.push_back({stage, start, requests});
    requests += RequestsOf(stage);
    start += stage.duration;
  }
  if (requests == unmeasured) return InvalidArgument("the rate is 0 throughout");
  schedule.size_ = static_cast<std::uint64_t>(std::ceil(requests));
  return schedule;
}

Nanos Schedule::TimeOf(std::uint64_t number) const {
  const Part& part = *std::prev(std::ranges::upper_bound(parts_, static_cast<double>(number), {}, &Part::earlier));
  const auto& [from, to, duration] = part.stage;
  const double count = static_cast<double>(number) - part.earlier;
  if (count == 0) return part.start;
  // The root of from * t + slope * t^2 / 2 = count, in the form that also holds without a slope.
  const double slope = (to - from) / Seconds(duration);
  const double seconds = 2 * count / (from + std::sqrt(std::max(from * from + 2 * slope * count, 0.0)));
  return part.start + std::min(Nanos(std::llround(seconds * 1e9)), duration - Nanos(1));
}

double Schedule::peak_rate() const {
  double peak = 0;
  for (const Part& part : parts_) peak = std::max({peak, part.stage.from, part.stage.to});
  return peak;
}

}  // namespace manx::load
