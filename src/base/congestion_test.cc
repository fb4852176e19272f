#include "base/congestion.h"

#include <gtest/gtest.h>

namespace manx {
namespace {

using std::chrono::milliseconds;

Congestion::Instant At(int millis) { return Congestion::Instant(std::chrono::hours(1) + milliseconds(millis)); }

TEST(Congestion, APauseOrBurstsRefuseNothing) {
  Congestion congestion(milliseconds(100));
  for (int now = 5000; now < 9000; ++now) {
    congestion.Observe(At(now % 500 == 0 ? now : 0), At(now));
    ASSERT_FALSE(congestion.Refuses(1000, At(0), At(now)));
  }
}

TEST(Congestion, LastingWaitsRefuseTheExcessUntilTheyEnd) {
  Congestion congestion(milliseconds(100));
  for (int now = 500; now <= 1000; now += 10) congestion.Observe(At(now - 101), At(now));
  EXPECT_TRUE(congestion.Refuses(128, At(979), At(1000)));
  EXPECT_FALSE(congestion.Refuses(127, At(899), At(1000)));
  EXPECT_FALSE(congestion.Refuses(128, At(980), At(1000)));
  // The refusals shorten some waits, which must not end them.
  congestion.Observe(At(1500), At(1500));
  congestion.Observe(At(1779), At(1800));
  EXPECT_TRUE(congestion.Refuses(128, At(0), At(2799)));
  EXPECT_FALSE(congestion.Refuses(128, At(0), At(2800)));
}

}  // namespace
}  // namespace manx
