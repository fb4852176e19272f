#include "load/report/growth.h"

#include <cmath>
#include <functional>
#include <random>

#include "base/testing.h"

namespace manx::load {
namespace {

std::optional<Growth> GrowthOf(const std::function<double(int)>& value) {
  std::vector<Sample> samples;
  samples.reserve(240);
  for (int second = 0; second < 240; ++second) samples.push_back({1.0 * second, value(second)});
  return FindGrowth("queued", samples);
}

TEST(Growth, IsFoundBehindASawtoothAndWhenItBeginsLate) {
  EXPECT_NEAR(GrowthOf([](int t) { return t + 50 * (t % 7); }).value_or(Growth()).per_minute, 60, 1);
  EXPECT_NEAR(GrowthOf([](int t) { return std::max(t - 175, 0) * 3; }).value_or(Growth()).per_minute, 180, 1);
}

TEST(Growth, IsNotFoundInNoiseAStepOrACacheThatFills) {
  EXPECT_FALSE(GrowthOf([](int t) { return t < 200 ? 10 : 900; }));
  EXPECT_FALSE(GrowthOf([](int t) { return 1000 * (1 - std::exp(-t / 30.0)); }));
  for (unsigned seed = 1; seed <= 200; ++seed) {
    std::mt19937 random(seed);
    EXPECT_FALSE(GrowthOf([&](int) { return std::poisson_distribution<>(20)(random); })) << seed;
  }
}

TEST(WatchedSeries, AreGaugesOfMemoryAndQueues) {
  const auto found = WatchedSeries(
      "# TYPE jobs_queued counter\njobs_queued 5\nqueue_depth{name=\"a} b\"} 1.5e1 1700000000\r\nqueue_wait_sum 3\n"
      "queue_size NaN\ntemperature 4\nprocess_open_fds 7");
  using testing::Pair;
  EXPECT_THAT(found, testing::ElementsAre(Pair("process_open_fds", 7), Pair("queue_depth{name=\"a} b\"}", 15)));
}

}  // namespace
}  // namespace manx::load
