#include "experiments/sticky/sticky_store.h"

#include <map>
#include <random>

#include "base/testing.h"
#include "storage/faulty_file_system.h"

namespace manx::experiments {
namespace {

using testing::HasSubstr;

// The log is on a faulty disk. RocksDB's checkpoint is on the real one.
class Sticky : public testing::Test {
 protected:
  void Open(std::size_t cache_bytes_max) {
    store.reset();
    metrics = std::make_unique<Metrics>();
    store = std::make_unique<StickyStore>(StickyConfig{cache_bytes_max}, *metrics);
    Must(store->Open(files, folder.path(), 1000));
  }

  void Crash(std::uint64_t seed) {
    files.CutPower(seed);
    // An assignment that cannot be logged keeps Close() from writing a checkpoint.
    store->Assign("id", "last", {{"e__0", "0"}});
    EXPECT_THAT(MessageOf(store->Close()), HasSubstr("were lost"));
    files.Restore();
  }

  StickyDocument Find(int unit) {
    const auto document = Must(store->Find("id", std::to_string(unit), Blocking::kAllowed));
    return document ? *document : StickyDocument();
  }

  static std::vector<StickyChange> Units(int count) {
    std::vector<StickyChange> changes;
    changes.reserve(count);
    for (int unit = 0; unit < count; ++unit) changes.push_back({UnitKey("id", std::to_string(unit)), {{"e__0", "1"}}});
    return changes;
  }

  std::uint64_t Count(std::string_view name) { return metrics->GetCounter(name, "").value(); }

  static constexpr std::size_t kSmall = 256 << 10;  // About 800 units.
  storage::FaultyFileSystem files;
  ScratchFolder folder;
  std::unique_ptr<Metrics> metrics;
  std::unique_ptr<StickyStore> store;
};

TEST_F(Sticky, AgreesWithAMapThroughEvictionsRestartsAndPowerCuts) {
  constexpr int kUnits = 2000;
  std::map<int, std::map<std::string, std::string>> model;
  const auto expected = [&](int unit) { return StickyDocument(model[unit].begin(), model[unit].end()); };
  std::mt19937 random(1);
  for (int round = 0; round < 8; ++round) {
    SCOPED_TRACE(round);
    Open(kSmall);
    for (int step = 0; step < 1500; ++step) {
      const int unit = static_cast<int>(random() % kUnits);
      const std::string value = std::to_string(unit);
      const std::string key = fmt::format("e{}__0", random() % 4);
      const std::string variation = std::to_string(random() % 3);
      if (const auto choice = random() % 10; choice < 4) {
        store->Assign("id", value, {{key, variation}});
        model[unit][key] = variation;
      } else if (choice < 6) {
        Must(store->Write(std::vector<StickyChange>{{UnitKey("id", value), {{key, variation}}}}));
        model[unit][key] = variation;
      } else if (choice < 7) {
        Must(store->Write(std::vector<StickyChange>{{UnitKey("id", value), {}}}));
        model.erase(unit);
      } else {
        ASSERT_EQ(Find(unit), expected(unit));
      }
    }
    if (round % 2 == 0) {
      Must(store->Write({}));
      Crash(round);
    } else {
      Must(store->Close());
    }
  }
  for (const bool from_the_log_alone : {false, true}) {
    store.reset();
    if (from_the_log_alone) std::filesystem::remove_all(folder.path() / "checkpoint");
    Open(kSmall);
    for (int unit = 0; unit < kUnits; ++unit) ASSERT_EQ(Find(unit), expected(unit));
    EXPECT_GT(Count("manx_sticky_cold_reads_total"), 0);
  }
}

TEST_F(Sticky, MergesSeveralAssignmentsAtOnce) {
  Open(kSmall);
  store->Assign("id", "1", {{"b__0", "0"}, {"d__0", "0"}});
  store->Assign("id", "1", {{"a__0", "1"}, {"b__0", "1"}, {"c__0", "1"}, {"e__0", "1"}});
  const StickyDocument merged{{"a__0", "1"}, {"b__0", "1"}, {"c__0", "1"}, {"d__0", "0"}, {"e__0", "1"}};
  EXPECT_EQ(Find(1), merged);
  Must(store->Write({}));
  Crash(1);
  Open(kSmall);
  EXPECT_EQ(Find(1), merged);
}

TEST_F(Sticky, NeverNeedsTheDiskWhileAllUnitsFit) {
  Open(1 << 20);
  Must(store->Write(Units(100)));
  Open(1 << 20);
  EXPECT_NE(Must(store->Find("id", "7", Blocking::kNever)), nullptr);
  EXPECT_EQ(Must(store->Find("id", "new", Blocking::kNever)), nullptr);
}

TEST_F(Sticky, LeavesAColdUnitToACallerThatMayWait) {
  Open(kSmall);
  Must(store->Write(Units(3000)));
  EXPECT_EQ(store->Find("id", "0", Blocking::kNever).error().code, ErrorCode::kWouldBlock);
  EXPECT_EQ(Find(0), (StickyDocument{{"e__0", "1"}}));
  EXPECT_TRUE(store->Find("id", "0", Blocking::kNever));
}

TEST_F(Sticky, ADocumentThatWasHandedOutNeverChanges) {
  Open(kSmall);
  store->Assign("id", "1", {{"e__0", "0"}});
  const auto before = Must(store->Find("id", "1", Blocking::kNever));
  store->Assign("id", "1", {{"e__0", "1"}});
  EXPECT_EQ(*before, (StickyDocument{{"e__0", "0"}}));
  EXPECT_EQ(Find(1), (StickyDocument{{"e__0", "1"}}));
}

TEST_F(Sticky, AFullDiskRefusesImportsAndHoldsAssignmentsUpToTheBound) {
  constexpr int kUnits = 2000;
  Open(kSmall);
  files.SetFreeBytes(0);
  EXPECT_EQ(store->Write(Units(1)).error().code, ErrorCode::kNoSpace);
  EXPECT_EQ(Find(0), StickyDocument());
  for (int unit = 0; unit < kUnits; ++unit) store->Assign("id", std::to_string(unit), {{"e__0", "1"}});
  const int kept = kUnits - static_cast<int>(Count("manx_sticky_assignments_dropped_total"));
  ASSERT_GT(kept, 500);
  ASSERT_LT(kept, 1000);
  EXPECT_FALSE(store->Write({}));

  files.SetFreeBytes(1 << 20);
  Must(store->Write({}));
  store->Assign("id", "0", {{"e__0", "1"}});
  Open(kSmall);
  for (int unit = 0; unit < kUnits; ++unit) ASSERT_EQ(Find(unit).size(), unit < kept ? 1 : 0) << unit;
}

TEST_F(Sticky, ThreadsSeeTheirOwnAssignmentsWhileCheckpointsEvict) {
  Open(kSmall);
  std::atomic<int> running = 2;
  const auto decide = [&](int first) {
    for (int round = 0; round < 6; ++round) {
      for (int unit = first; unit < first + 600; ++unit) {
        EXPECT_EQ(Find(unit).size(), round);
        store->Assign("id", std::to_string(unit), {{fmt::format("e{}__0", round), "1"}});
        if (unit % 50 == 0) Must(store->Write(std::vector<StickyChange>{{"other||1", {{"e__0", "1"}}}}));
      }
    }
    --running;
  };
  const std::jthread one(decide, 0);
  const std::jthread two(decide, 600);
  for (int unit = 0; running > 0; ++unit) Find(unit % 1200);
}

TEST(StickyCache, StaysWithinItsBound) {
  StickyCache cache(256 << 10);
  for (int unit = 0; unit < 5000; ++unit) {
    // As in a decision, it is read first: a unit that was only changed leaves the cache once it is saved.
    const std::string name = std::to_string(unit);
    if (const auto found = cache.Find(name); !found.document) cache.Fill(name, {}, found.generation);
    cache.Apply({name, {{"e__0", "1"}}});
    for (const auto& entry : unit % 100 == 99 ? cache.ListUnsaved() : std::vector<StickyCache::Unsaved>()) {
      cache.MarkSaved(entry);
    }
  }
  EXPECT_EQ(cache.unsaved_bytes(), 0);
  EXPECT_LE(cache.bytes(), 256 << 10);
  EXPECT_GE(cache.bytes(), 200 << 10);
}

TEST(StickyCache, RefusesAReadThatACheckpointOvertook) {
  StickyCache cache(1);
  ASSERT_FALSE(cache.Preload("unit", {{"e__0", "old"}}));
  const auto found = cache.Find("unit");
  cache.Apply({"unit", {{"e__0", "new"}}});
  cache.MarkSaved(cache.ListUnsaved().at(0));
  EXPECT_FALSE(cache.Fill("unit", {{"e__0", "old"}}, found.generation));
}

}  // namespace
}  // namespace manx::experiments
