#include "features/cluster/cache.h"

#include <thread>

#include "features/test_rig.h"

namespace manx::features {
namespace {

using Steady = std::chrono::steady_clock;

struct CacheRig {
  explicit CacheRig(Duration staleness) : cache(staleness, metrics) {
    cache.SetBudget(std::size_t{1} << 20);
    cache.DistrustOlder();
  }

  Result<Cache::Rows> Read(const std::vector<std::string_view>& keys, Blocking blocking = Blocking::kAllowed) {
    const auto load = [this](std::span<const std::string_view> wanted) -> Result<std::vector<EntityRef>> {
      if (is_down) return Fail(ErrorCode::kUnavailable, "down");
      loads += wanted.size();
      while_loading();
      std::vector<EntityRef> entities(wanted.size());
      std::ranges::transform(wanted, entities.begin(), Entity::Absent);
      return entities;
    };
    return cache.Read({*config.views.front(), 1, 7, load, hits, misses}, keys, kStart, blocking);
  }

  const StoreConfig config =
      Must(StoreConfig::Parse(Must(ConfigNode::Parse("{streams: {s: {fields: {k: string}}}, views: {v: {stream: s, "
                                                     "key: [k], features: {n: {agg: count, windows: [1h]}}}}}",
                                                     "test"))));
  Metrics metrics;
  Counter hits;
  Counter misses;
  Cache cache;
  std::atomic<std::size_t> loads = 0;
  bool is_down = false;
  std::function<void()> while_loading = [] {};
};

TEST(Cache, AKeyIsLoadedOnceHoweverManyWait) {
  CacheRig rig(1h);
  EXPECT_EQ(rig.Read({"a"}, Blocking::kNever).error().code, ErrorCode::kWouldBlock);
  for (int round = 0; round < 100; ++round) {
    const std::string key = std::to_string(round);
    std::vector<std::jthread> threads(4);
    for (auto& thread : threads)
      thread = std::jthread([&] { EXPECT_EQ(Must(rig.Read({key, key}))[1]->entity->key(), key); });
  }
  EXPECT_EQ(rig.loads, 100);
}

TEST(Cache, ARowStaysFreshUntilAChangeIsAnnouncedEvenOneDuringItsLoading) {
  CacheRig rig(0s);
  rig.while_loading = [&] { rig.cache.Outdate(Cache::NameOf(7, "b")); };
  Must(rig.Read({"a", "b", "c"}));
  rig.while_loading = [] {};
  rig.cache.Outdate(Cache::NameOf(7, "c"));
  rig.cache.NoteCurrent(Steady::now() + 1h);
  for (int turn = 0; turn < 2; ++turn) {
    Must(rig.Read({"a", "b", "c"}));
    EXPECT_EQ(rig.loads, 5);
  }
  rig.cache.DistrustOlder();
  Must(rig.Read({"a"}));
  EXPECT_EQ(rig.loads, 6);
}

TEST(Cache, WhenLoadingFailsOldRowsServeAndAKeyWithNoneFailsTheRead) {
  CacheRig rig(0s);
  Must(rig.Read({"a"}));
  rig.is_down = true;
  const auto began = Steady::now();
  EXPECT_LT(rig.cache.last_stale(), began);
  Must(rig.Read({"a"}));
  EXPECT_GE(rig.cache.last_stale(), began);
  EXPECT_EQ(MessageOf(rig.Read({"a", "b"})), "down");
}

TEST(Cache, AScanOfColdKeysDisplacesNoHotOneAndStaysWithinTheBudget) {
  CacheRig rig(1h);
  for (int turn = 0; turn < 10; ++turn) Must(rig.Read({"hot"}));
  for (int cold = 0; cold < 10'000; ++cold) Must(rig.Read({std::to_string(cold)}));
  EXPECT_TRUE(rig.Read({"hot"}, Blocking::kNever));
  EXPECT_THAT(rig.metrics.GetGauge("manx_cache_bytes", "").value(),
              testing::AllOf(testing::Gt(1 << 19), testing::Le(1 << 20)));
}

}  // namespace
}  // namespace manx::features
