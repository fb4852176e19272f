#include "features/store.h"

#include <atomic>
#include <thread>

#include "features/test_rig.h"

namespace manx::features {
namespace {

using testing::HasSubstr;

TEST(Store, ReplaysOnlyWhatFollowsTheCheckpoint) {
  Rig rig;
  Must(rig.Start(kCounting));
  Must(rig.Send(std::vector(5, Event{kStart - 1s, 7})));
  rig.Close();
  Must(rig.Start(kCounting));
  EXPECT_EQ(rig.replayed(), 0U);
  Must(rig.Send(std::vector(2, Event{kStart - 1s, 7})));
  Must(rig.Start(kCounting));
  EXPECT_EQ(rig.replayed(), 2U);
  EXPECT_EQ(rig.First(7), 7);
}

TEST(Store, ReadsAStretchOfTheLogAlsoWhenRetentionHasDroppedItsStart) {
  Rig rig;
  Must(rig.Start(Yaml({{.agg = "count", .windows = {kWindows[1]}}}, "retention: 2h, ")));
  const auto stretch = [&](storage::Sequence from, storage::Sequence to) {
    const LogPage page = Must(rig.catalog()->streams[0]->ReadLogBetween(from, to, {}, SIZE_MAX));
    return std::pair<int, int>(page.records.size(), page.next);
  };
  for (int record = 0; record < 6; ++record) {
    if (record == 3) rig.Advance(110min);
    Must(rig.Send({{rig.now() - 1s, 7}}));
  }
  EXPECT_EQ(stretch(1, 4), std::pair(3, 4));
  EXPECT_EQ(stretch(4, 4), std::pair(0, 4));
  EXPECT_EQ(stretch(4, 9), std::pair(2, 6));
  rig.Advance(40min);
  ASSERT_TRUE(rig.Idle([&] { return rig.Log().records.size() == 3; }));
  EXPECT_EQ(stretch(0, 2), std::pair(0, 2));
  EXPECT_EQ(stretch(0, 5), std::pair(2, 5));
}

TEST(Store, DropsARepeatedBatchKeyAcrossRestarts) {
  Rig rig;
  const std::vector batch(3, Event{kStart - 1s, 7});
  Must(rig.Start(kCounting));
  EXPECT_EQ(Must(rig.Send(batch, "key")).accepted, 3U);
  EXPECT_EQ(Must(rig.Send(batch, "key")).duplicates, 3U);
  Must(rig.Start(kCounting));
  EXPECT_EQ(Must(rig.Send(batch, "key")).duplicates, 3U);
  rig.Close();
  Must(rig.Start(kCounting));
  EXPECT_EQ(Must(rig.Send(batch, "key")).duplicates, 3U);
  EXPECT_EQ(Must(rig.Send({{.time = kStart - 1s, .item = 7, .id = "key"}})).accepted, 1U);
}

TEST(Store, StartsAtAnEarlierTimeOnlyIfEveryEventIsBeforeIt) {
  Rig rig;
  Must(rig.Start(kCounting));
  rig.Advance(48h);
  Must(rig.Send({{kStart - 1s, 7}}));
  rig.Close();
  rig.PinClock(kStart);
  Must(rig.Start(kCounting));
  EXPECT_EQ(rig.First(7), 1);
  rig.PinClock(kStart - 1s);
  EXPECT_THAT(MessageOf(rig.Start(kCounting)), HasSubstr("never runs backwards"));
}

TEST(Store, RefusesATypeThatStoredEventsCannotFollowAndLosesNothing) {
  Rig rig;
  Must(rig.Start(kCounting));
  Must(rig.Send({{kStart - 1s, 7, "text"}}));
  rig.Close();
  std::string changed = kCounting;
  changed.replace(changed.find("tag: string"), 11, "tag: int");
  EXPECT_THAT(MessageOf(rig.Start(changed)), HasSubstr("'tag' as string, which cannot be read as int"));
  Must(rig.Start(kCounting));
  EXPECT_EQ(rig.First(7), 1);
}

void ReadBesideWrites(Rig& rig, bool reloads) {
  std::vector<ModelAggregate> aggregates{{.agg = "count", .windows = {kWindows.back(), kWindows[0]}},
                                         {.agg = "sum", .of = "units", .windows = {kWindows.back()}}};
  Must(rig.Start(Yaml(aggregates), 2000));
  constexpr std::int64_t kRounds = 300;
  std::atomic<std::int64_t> acknowledged = 0;
  const std::jthread reader([&](const std::stop_token& stop) {
    const Column key(std::vector<std::int64_t>{-1});
    const Column* parts = &key;
    while (!stop.stop_requested()) {
      const std::int64_t least = acknowledged;
      const auto catalog = rig.catalog();
      const auto reading = Must(catalog->views[0]->Read({&parts, 1}, std::array<std::size_t, 2>{0, 2}, rig.now(),
                                                        Reading::Wants::kRowsToo, Blocking::kAllowed));
      std::this_thread::yield();
      const float* row = reading->rows()[0];
      ASSERT_GE(row[0], least);
      ASSERT_EQ(row[2], 3 * row[0]);
      if (rig.memory_bytes) std::this_thread::sleep_for(1ms);  // Long enough to be evicted.
    }
  });
  for (std::int64_t round = 0; round < kRounds; ++round) {
    std::vector<Event> batch{{rig.now() - 1s, -1, "a", 3}};
    for (std::int64_t i = 0; i < 50; ++i) batch.push_back({rig.now() - 1s, round * 50 + i, "a", 1});
    Must(rig.Send(batch));
    ++acknowledged;
    rig.Advance(7s);
    if (!reloads || round % 40 != 0) continue;
    aggregates.push_back({.agg = "max", .of = "units", .windows = {kWindows[static_cast<std::size_t>(round / 40)]}});
    Must(rig.Reload(Yaml(aggregates)));
  }
  EXPECT_EQ(rig.First(-1), kRounds);
  for (std::int64_t item = 0; item < kRounds * 50; item += 7) ASSERT_EQ(rig.First(item), 1);
}

TEST(Store, ReadersSeeWholeRowsAndEveryAcknowledgedEventWhileTheIndexGrows) {
  Rig rig;
  ReadBesideWrites(rig, false);
}

TEST(Store, ReadersSeeEveryAcknowledgedEventThroughEvictionAndReloads) {
  Rig rig;
  rig.memory_bytes = 100'000;
  ReadBesideWrites(rig, true);
}

TEST(Store, FindsSerialKeysAndThoseFarFromThem) {
  Rig rig;
  Must(rig.Start(kCounting));
  const auto is_stored = [](std::int64_t item) { return item % 3 != 0 && item >= -500 && item < 4000; };
  for (std::int64_t first = -500; first < 4000; first += 100) {
    std::vector<Event> batch{{kStart - 1s, first * 1'000'003 + 10'000}};
    for (std::int64_t item = first; item < first + 100; ++item) {
      if (is_stored(item)) batch.push_back({kStart - 1s, item});
    }
    Must(rig.Send(batch));
  }
  for (std::int64_t item = -9000; item < 9000; ++item) ASSERT_EQ(rig.First(item), is_stored(item) ? 1 : 0) << item;
  for (std::int64_t first = -500; first < 4000; first += 100) ASSERT_EQ(rig.First(first * 1'000'003 + 10'000), 1);
}

}  // namespace
}  // namespace manx::features
