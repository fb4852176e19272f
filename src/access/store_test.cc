#include "access/store.h"

#include <atomic>
#include <future>
#include <optional>
#include <thread>

#include "access/test_model.h"
#include "base/testing.h"
#include "storage/faulty_file_system.h"

namespace manx::access {
namespace {

using testing::HasSubstr;

// A store on files in memory, whose calls wait for their answers.
class Fixture {
 public:
  explicit Fixture(Config config = {}) : config_(config) { Must(Reopen()); }

  Status Reopen() {
    store_.reset();
    files.Restore();
    return store_.emplace(config_, 1024, files, metrics_).Open("access");
  }

  std::future<Result<std::uint64_t>> Submit(std::vector<Change> changes) {
    const auto answer = std::make_shared<std::promise<Result<std::uint64_t>>>();
    Must(store_->Apply(std::move(changes), [answer](const auto& revision) { answer->set_value(revision); }));
    return answer->get_future();
  }
  Result<std::uint64_t> Apply(std::vector<Change> changes) { return Submit(std::move(changes)).get(); }

  Model Exported() {
    const auto answer = std::make_shared<std::promise<std::vector<Change>>>();
    Must(store_->Export([answer](const auto&, std::vector<Change> list) { answer->set_value(std::move(list)); }));
    Model model;
    EXPECT_TRUE(model.Apply(answer->get_future().get()));
    return model;
  }

  std::shared_ptr<const Bitmap> SetOf(const std::string& user) {
    return Must(store_->ContainersOf(user, Blocking::kAllowed));
  }
  bool Allows(const std::string& user, const std::string& container) {
    return SetOf(user)->Contains(store_->NumberOf(container));
  }

  std::uint64_t Count(std::string_view name) { return metrics_.GetCounter(name, "").value(); }
  std::int64_t Level(std::string_view name) { return metrics_.GetGauge(name, "").value(); }
  Store& store() { return *store_; }

  storage::FaultyFileSystem files;

 private:
  Config config_;
  Metrics metrics_;
  std::optional<Store> store_;
};

// The last user and the last container are in no change.
void ExpectSameAnswers(Fixture& fixture, const Model& model) {
  for (int u = 0; u <= RandomChanges::kUsers; ++u) {
    for (int c = 0; c <= RandomChanges::kContainers; ++c) {
      const std::string user = RandomChanges::User(u);
      const std::string container = RandomChanges::Container(c);
      ASSERT_EQ(fixture.Allows(user, container), model.Allows(user, container)) << user << " in " << container;
    }
  }
}

void ExpectTruePaths(Fixture& fixture, const Model& model, const std::string& user, const std::string& container) {
  const Explanation explanation = Must(fixture.store().Explain(user, {&container, 1})).front();
  EXPECT_EQ(explanation.allowed, model.Allows(user, container));
  decltype(model.Rules(user, container)) rules;
  for (const auto& [denies, subjects, containers] : explanation.paths) {
    EXPECT_TRUE(rules.emplace(denies, subjects.back(), containers.front()).second);
    EXPECT_TRUE(subjects.front() == "user:" + user && containers.back() == container);
    for (std::size_t i = 1; i < subjects.size(); ++i) EXPECT_TRUE(model.IsMember(subjects[i - 1], subjects[i]));
    for (std::size_t i = 1; i < containers.size(); ++i)
      EXPECT_TRUE(model.InheritsFrom(containers[i], containers[i - 1]));
  }
  EXPECT_TRUE(rules == model.Rules(user, container));
}

TEST(AccessStore, AgreesWithThePlainRulesAfterEveryList) {
  int cycles = 0;
  int allowed = 0;
  for (std::uint64_t seed = 1; seed <= 40 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    // Three caches in four keep everyone, so that a missed invalidation shows.
    Fixture fixture({.cache_bytes_max = seed % 4 == 0 ? 500U : 1U << 20, .tail_bytes_min = 300});
    RandomChanges random(seed);
    Model model;
    for (int step = 0; step < 120 && !HasFailure(); ++step) {
      SCOPED_TRACE(step);
      const auto changes = random.List();
      const bool fits = model.Apply(changes);
      ASSERT_EQ(fixture.Apply(changes).has_value(), fits);
      if (random.Below(40) == 0) Must(fixture.Reopen());
      ExpectSameAnswers(fixture, model);
      const std::string user = RandomChanges::User(random.Below(RandomChanges::kUsers + 1));
      const std::string container = RandomChanges::Container(random.Below(RandomChanges::kContainers));
      ExpectTruePaths(fixture, model, user, container);
      cycles += static_cast<int>(!fits);
      allowed += static_cast<int>(model.Allows(user, container));
    }
    EXPECT_TRUE(fixture.Exported() == model);
    EXPECT_GT(fixture.Count("manx_access_snapshots_total"), 0);
  }
  EXPECT_GT(cycles, 100);
  EXPECT_GT(allowed, 500);
}

TEST(AccessStore, ListsThatShareASyncApplyInTheirOrder) {
  Fixture fixture;
  RandomChanges random(1);
  Model model;
  std::uint64_t latest = 0;
  for (int round = 0; round < 50; ++round) {
    std::vector<std::pair<bool, std::future<Result<std::uint64_t>>>> answers;
    for (int i = 0; i < 20; ++i) {
      const auto changes = random.List();
      answers.emplace_back(model.Apply(changes), fixture.Submit(changes));
    }
    for (auto& [fits, answer] : answers) {
      const auto revision = answer.get();
      ASSERT_EQ(revision.has_value(), fits);
      ASSERT_LE(revision.value_or(latest) - latest, 1);
      latest = revision.value_or(latest);
    }
    ExpectSameAnswers(fixture, model);
  }
}

TEST(AccessStore, KeepsWhatItAcknowledgedThroughFailedWritesAndPowerCuts) {
  int failures = 0;
  for (std::uint64_t seed = 1; seed <= 40 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Fixture fixture({.tail_bytes_min = 100});
    RandomChanges random(seed);
    Model model;
    for (int step = 0; step < 60; ++step) {
      if (random.Below(5) == 0) fixture.files.FailChange(1 + random.Below(5));
      const auto changes = random.List();
      auto answer = fixture.Submit(changes);
      const bool cut = random.Below(8) == 0;
      if (cut) fixture.files.CutPower(seed);
      const auto revision = answer.get();
      Model with_list = model;
      with_list.Apply(changes);
      if (revision) model = with_list;
      failures += static_cast<int>(!revision && revision.error().code == ErrorCode::kIo);
      if (cut) Must(fixture.Reopen());
      // A list that the cut left unanswered may be there, but only as a whole.
      if (cut && fixture.Exported() == with_list) model = with_list;
      ASSERT_TRUE(fixture.Exported() == model) << step;
    }
    ExpectSameAnswers(fixture, model);
  }
  EXPECT_GT(failures, 100);
}

TEST(AccessStore, RefusesToStartWithoutItsSnapshot) {
  Fixture fixture({.tail_bytes_min = 1});
  Must(fixture.Apply({{Op::kDeny, "user:ann", "plans"}}));
  fixture.store().Close();
  Must(fixture.files.Remove("access/snapshot"));
  EXPECT_THAT(MessageOf(fixture.Reopen()), HasSubstr("do not join"));
}

TEST(AccessStore, AFullDiskStillLetsAccessBeWithdrawn) {
  Fixture fixture;
  Must(fixture.Apply({{Op::kGrant, "user:ann", "plans"}}));
  fixture.files.SetFreeBytes(1 << 20);
  EXPECT_THAT(MessageOf(fixture.Apply({{Op::kGrant, "user:bob", "plans"}})), HasSubstr("disk_free_min"));
  Must(fixture.Apply({{Op::kRevoke, "user:ann", "plans"}}));
  EXPECT_FALSE(fixture.Allows("ann", "plans") || fixture.Allows("bob", "plans"));
}

TEST(AccessStore, AChangeInvalidatesOnlyTheUsersItCanAffect) {
  Fixture fixture;
  Must(fixture.Apply({{Op::kJoin, "user:ann", "group:design"},
                      {Op::kJoin, "user:bob", "group:sales"},
                      {Op::kGrant, "group:design", "art"},
                      {Op::kGrant, "group:sales", "deals"}}));
  const auto bobs = fixture.SetOf("bob");
  const auto invalidated_by = [&](const Change& change) {
    fixture.SetOf("ann");
    fixture.SetOf("bob");
    const std::uint64_t before = fixture.Count("manx_access_cache_invalidations_total");
    Must(fixture.Apply({change}));
    return fixture.Count("manx_access_cache_invalidations_total") - before;
  };
  EXPECT_EQ(invalidated_by({Op::kGrant, "group:design", "fonts"}), 1);
  EXPECT_EQ(invalidated_by({Op::kMove, "drafts", "art"}), 1);
  EXPECT_EQ(invalidated_by({Op::kMove, "private", "deals", false}), 0);
  EXPECT_EQ(invalidated_by({Op::kJoin, "user:cy", "group:sales"}), 0);
  EXPECT_EQ(invalidated_by({Op::kDeny, "everyone", "vault"}), 2);
  // What search has derived from an unchanged set stays good, also for another user with the same set.
  EXPECT_EQ(fixture.SetOf("bob"), bobs);
  EXPECT_EQ(fixture.SetOf("cy"), bobs);
}

TEST(AccessStore, TheCacheStaysWithinItsBound) {
  Fixture fixture({.cache_bytes_max = 10'000});
  std::vector<Change> changes;
  changes.reserve(1000);
  for (int i = 0; i < 1000; ++i) changes.push_back({Op::kGrant, "user:" + std::to_string(i), std::to_string(i)});
  Must(fixture.Apply(changes));
  for (int i = 0; i < 1000; ++i) {
    ASSERT_TRUE(fixture.Allows(std::to_string(i), std::to_string(i)));
    ASSERT_LE(fixture.Level("manx_access_cache_bytes"), 10'000);
  }
  EXPECT_GT(fixture.Count("manx_access_cache_evictions_total"), 900);
}

TEST(AccessStore, ReadersNeverSeeHalfAList) {
  Fixture fixture;
  Must(fixture.Apply({{Op::kGrant, "everyone", "0"}}));
  std::atomic<bool> done = false;
  std::atomic<int> halves = 0;
  const auto read = [&](Blocking blocking) {
    while (!done) {
      const auto set = fixture.store().ContainersOf("ann", blocking);
      halves += static_cast<int>(set && (*set)->Count() != 1);
      std::this_thread::yield();
    }
  };
  std::thread loop(read, Blocking::kNever);
  std::thread pool(read, Blocking::kAllowed);
  for (int i = 1; i <= 200; ++i) {
    const std::string next = std::to_string(i);
    EXPECT_TRUE(fixture.Apply({{Op::kGrant, "everyone", next}, {Op::kDeny, "user:ann", std::to_string(i - 1)}}));
    EXPECT_TRUE(fixture.Allows("ann", next));
  }
  done = true;
  loop.join();
  pool.join();
  EXPECT_EQ(halves, 0);
}

TEST(AccessStore, ChainsMayBeOfAnyDepthAndLeaveTheLoop) {
  constexpr int kDepth = 50'000;
  Fixture fixture;
  const auto group = [](int level) { return "group:" + std::to_string(level); };
  std::vector<Change> changes{{Op::kJoin, "user:ann", group(0)}, {Op::kGrant, group(kDepth), "0"}};
  for (int i = 0; i < kDepth; ++i) {
    changes.push_back({Op::kJoin, group(i), group(i + 1)});
    changes.push_back({Op::kMove, std::to_string(i + 1), std::to_string(i)});
  }
  Must(fixture.Apply(changes));
  const auto on_the_loop = fixture.store().ContainersOf("ann", Blocking::kNever);
  EXPECT_TRUE(!on_the_loop && on_the_loop.error().code == ErrorCode::kWouldBlock);
  EXPECT_EQ(fixture.SetOf("ann")->Count(), kDepth + 1);
  EXPECT_TRUE(fixture.store().ContainersOf("ann", Blocking::kNever));
  EXPECT_THAT(MessageOf(fixture.Apply({{Op::kJoin, group(kDepth), group(0)}})), HasSubstr("cycle"));
  EXPECT_THAT(MessageOf(fixture.Apply({{Op::kMove, "0", std::to_string(kDepth)}})), HasSubstr("cycle"));
}

}  // namespace
}  // namespace manx::access
