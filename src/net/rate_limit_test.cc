#include "net/rate_limit.h"

#include <gtest/gtest.h>

#include <random>

namespace manx::net {
namespace {

TEST(RateLimit, AdmitsWhatABucketOfTokensWould) {
  for (unsigned seed = 1; seed <= 50; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    constexpr std::int64_t kMillisForAToken = 20;
    const std::int64_t burst = 1 + static_cast<std::int64_t>(random() % 9);
    RateLimit limit(1000.0 / kMillisForAToken, burst);
    std::int64_t saved_millis = burst * kMillisForAToken;
    std::chrono::steady_clock::time_point now(std::chrono::seconds(1));
    for (int request = 0; request < 1000; ++request) {
      const std::chrono::milliseconds pause(random() % (random() % 30 == 0 ? 500 : 15));
      now += pause;
      saved_millis = std::min(saved_millis + pause.count(), burst * kMillisForAToken);
      const std::chrono::milliseconds early(std::max<std::int64_t>(kMillisForAToken - saved_millis, 0));
      if (early.count() == 0) saved_millis -= kMillisForAToken;
      ASSERT_EQ(limit.Admit(now), early);
    }
  }
}

}  // namespace
}  // namespace manx::net
