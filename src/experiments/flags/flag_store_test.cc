#include <set>

#include "experiments/eval/test_rig.h"
#include "experiments/flags/edits.h"
#include "experiments/flags/local_flag_store.h"
#include "storage/faulty_file_system.h"

namespace manx::experiments {
namespace {

constexpr std::uint64_t kDiskFreeBytesMin = 1 << 20;

class FlagStoreTest : public testing::Test {
 protected:
  FlagStoreTest() { Reopen(); }

  void Reopen() {
    store_.reset();
    files_.Restore();
    store_ = Must(LocalFlagStore::Open(files_, "/flags", clock_, kDiskFreeBytesMin));
  }

  Result<FlagStore::Committed> Save(const std::string& flag) {
    return store_->Commit([&](const Definitions& present) {
      Problems warnings;
      return PlanSave("f", Parsed(flag), present, warnings);
    });
  }

  Result<FlagStore::Committed> SaveSplit(int percent) {
    return Save(fmt::format(R"({{"defaultValue": 0, "rules": [{{"variations": [0, 1], "weights": [{}, {}]}}]}})",
                            percent / 100.0, 1 - percent / 100.0));
  }

  storage::FaultyFileSystem files_;
  Clock clock_{TimeFromMicros(1'700'000'000'000'000)};
  std::unique_ptr<FlagStore> store_;
};

TEST_F(FlagStoreTest, AcknowledgedChangesOutliveAPowerCut) {
  std::set<std::string> dates;
  for (int round = 1; round <= 40; ++round) {
    SCOPED_TRACE(round);
    const FlagStore::StatePtr saved = Must(SaveSplit(round)).after;
    EXPECT_TRUE(dates.insert(saved->date_updated).second);
    files_.CutPower(round);
    Reopen();
    EXPECT_EQ(store_->Current()->payload, saved->payload);
    EXPECT_EQ(store_->Current()->definitions.experiments, saved->definitions.experiments);
    EXPECT_EQ(saved->definitions.experiments.at("f").size(), round);
  }
}

TEST_F(FlagStoreTest, AFailedWriteChangesNothing) {
  int published = 0;
  store_->Subscribe([&published](const FlagStore::StatePtr&) { ++published; });
  const FlagStore::StatePtr first = Must(SaveSplit(10)).after;
  for (const int failing_call : {1, 2}) {
    files_.FailChange(failing_call);
    EXPECT_FALSE(SaveSplit(20));
    EXPECT_EQ(store_->Current(), first);
  }
  files_.Restore();
  const std::string payload = Must(SaveSplit(30)).after->payload;
  EXPECT_EQ(published, 2);

  Reopen();
  EXPECT_EQ(store_->Current()->payload, payload);
  EXPECT_EQ(store_->Current()->definitions.revision, 2);
  EXPECT_EQ(Must(store_->ReadDefinitions(1)).experiments, first->definitions.experiments);
}

TEST_F(FlagStoreTest, AKillWorksOnANearlyFullDisk) {
  Must(Save(R"({"defaultValue": true})"));
  files_.SetFreeBytes(kDiskFreeBytesMin / 2);
  const auto refused = Save(R"({"defaultValue": false})");
  ASSERT_FALSE(refused);
  EXPECT_EQ(refused.error().code, ErrorCode::kNoSpace);
  Must(store_->Commit([](const Definitions& present) { return PlanKill("f", nullptr, present); }));
  EXPECT_EQ(store_->Current()->features_json, R"({"f":{"defaultValue":false}})");
}

TEST_F(FlagStoreTest, RefusesEveryShortenedRecord) {
  const Buffer record = EncodeChange(Must(SaveSplit(10)).change);
  EXPECT_EQ(EncodeChange(Must(DecodeChange(record.view()))).view(), record.view());
  for (std::size_t size = 0; size < record.size(); ++size) EXPECT_FALSE(DecodeChange(record.view().substr(0, size)));
}

TEST_F(FlagStoreTest, ACopyOfTheDefinitionsServesTheSame) {
  Must(SaveSplit(10));
  Must(SaveSplit(20));
  Must(store_->Commit([](const Definitions& present) { return PlanKill("f", nullptr, present); }));
  const FlagStore::StatePtr state = store_->Current();
  const auto copy = BuildFlagState(Must(DecodeDefinitions(EncodeDefinitions(state->definitions).view())));
  EXPECT_EQ(copy->payload, state->payload);
  EXPECT_EQ(copy->definitions.experiments, state->definitions.experiments);
  EXPECT_EQ(copy->definitions.flags.at("f").revision, 2);
  EXPECT_EQ(copy->definitions.revision, 3);
}

}  // namespace
}  // namespace manx::experiments
