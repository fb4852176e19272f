#include "experiments/eval/evaluator.h"

#include "experiments/eval/test_rig.h"

namespace manx::experiments {
namespace {

using testing::HasSubstr;

// The flag "f" of `features` for one user: its value, or else the error's message.
std::string Decide(const std::string& features, const std::string& attributes, Blocking blocking = Blocking::kNever) {
  const auto snapshot = SnapshotOf(Parsed(R"({"features": )" + features + "}"));
  const Value user = Parsed(attributes);
  Evaluator evaluator(*snapshot, {.attributes = &user}, nullptr, blocking);
  const auto decision = evaluator.Evaluate("f");
  return decision ? std::string(decision->json) : decision.error().message;
}

std::string OneRule(const std::string& rule) { return R"({"f": {"defaultValue": false, "rules": [)" + rule + "]}}"; }

std::string Matches(const std::string& test, const std::string& value, Blocking blocking = Blocking::kNever) {
  return Decide(OneRule(R"({"force": true, "condition": {"a": )" + test + "}}"), R"({"a": )" + value + "}", blocking);
}

std::unique_ptr<Snapshot> Split(double coverage) {
  return SnapshotOf(Parsed(fmt::format(
      R"({{"features": {{"f": {{"rules": [{{"variations": [0, 1], "seed": "s", "hashVersion": 2, "coverage": {}}}]}}}}}})",
      coverage)));
}

std::optional<Assignment> Assign(const Snapshot& snapshot, const std::string& id) {
  const Value user = Parsed(R"({"id": )" + id + "}");
  return Must(Evaluator(snapshot, {.attributes = &user}, nullptr, Blocking::kNever).Evaluate("f")).assignment;
}

TEST(Evaluator, HashesAnIdAsJavaScriptSpellsIt) {
  const auto snapshot = Split(1);
  const auto bucket = [&](const std::string& id) { return Assign(*snapshot, id).value_or(Assignment{}).bucket; };
  EXPECT_EQ(bucket(R"("u1")"), 0.9481);
  EXPECT_EQ(bucket(R"("用户1")"), 0.7218);
  EXPECT_EQ(bucket(R"("José")"), 0.4256);
  EXPECT_EQ(bucket(R"("😀")"), 0.2801);
  for (const char* id : {"123", "123.0", R"("123")"}) EXPECT_EQ(bucket(id), 0.1826) << id;
  EXPECT_EQ(bucket(R"("0")"), 0.8858);
  EXPECT_EQ(bucket("1e21"), bucket(R"("1e+21")"));
  for (const char* id : {"0", "null", "false", R"("")"}) EXPECT_EQ(bucket(id), std::nullopt) << id;
}

TEST(Evaluator, CoverageZeroTakesNobody) {
  const auto rollout = [](const std::string& coverage) {
    return Decide(OneRule(R"({"force": true, "seed": "s", "hashVersion": 2, "coverage": )" + coverage + "}"),
                  R"({"id": "u11880"})");
  };
  EXPECT_EQ(rollout("1e-9"), "true");  // This id hashes to exactly 0.
  EXPECT_EQ(rollout("0"), "false");
  EXPECT_FALSE(Assign(*Split(0), R"("u11880")"));
}

TEST(Evaluator, MoreCoverageMovesNobody) {
  const auto narrow = Split(0.2);
  const auto wide = Split(1);
  int early = 0;
  for (int id = 1; id <= 5000; ++id) {
    const auto before = Assign(*narrow, std::to_string(id));
    if (!before) continue;
    ++early;
    EXPECT_EQ(Assign(*wide, std::to_string(id)).value_or(Assignment{.index = 2}).index, before->index) << id;
  }
  EXPECT_NEAR(early, 1000, 100);
}

TEST(Evaluator, ComparesVersionsByTheirNumbers) {
  EXPECT_EQ(Matches(R"({"$vlt": "0.10.0"})", R"("0.9.0")"), "true");
  EXPECT_EQ(Matches(R"({"$vlt": "0.9.0"})", R"("0.10.0")"), "false");
}

TEST(Evaluator, ARunawayPatternLeavesTheLoopAndThenEnds) {
  const std::string subject = '"' + std::string(60, 'a') + "!\"";
  EXPECT_THAT(Matches(R"({"$regex": "^(a|aa)+$"})", subject), HasSubstr("takes long"));
  EXPECT_EQ(Matches(R"({"$regex": "^(a|aa)+$"})", subject, Blocking::kAllowed), "false");
}

// Flags "f", "f1", ... "fDEPTH", each of which asks for the next one `width` times.
std::string Chain(int depth, int width) {
  std::string features = fmt::format(R"({{"f{}": {{"defaultValue": true}})", depth);
  for (int i = 0; i < depth; ++i) {
    std::string parents;
    for (int j = 0; j < width; ++j) {
      parents += fmt::format(R"({}{{"id": "f{}", "condition": {{"value": true}}}})", j > 0 ? "," : "", i + 1);
    }
    features += fmt::format(R"(, "f{}": {{"rules": [{{"force": true, "parentConditions": [{}]}}]}})",
                            i > 0 ? std::to_string(i) : "", parents);
  }
  return features + "}";
}

TEST(Evaluator, BoundsPrerequisites) {
  EXPECT_EQ(Decide(Chain(64, 1), "{}"), "true");
  EXPECT_THAT(Decide(Chain(65, 1), "{}"), HasSubstr("more than 64 deep"));
  EXPECT_THAT(Decide(Chain(15, 2), "{}"), HasSubstr("takes long"));
  EXPECT_EQ(Decide(Chain(15, 2), "{}", Blocking::kAllowed), "true");
  EXPECT_THAT(Decide(Chain(60, 2), "{}", Blocking::kAllowed), HasSubstr("too much work"));
}

TEST(Evaluator, ReportsEachExposureOnceAndInOrder) {
  std::string rules;
  for (int i = 0; i < 40; ++i) {
    rules += fmt::format(R"({{"key": "e{}", "variations": [1, 2], "meta": [{{"passthrough": true}}, {{}}],
                             "weights": [1, 0]}},)",
                         i % 20);
  }
  const auto snapshot = SnapshotOf(Parsed(R"({"features": )" + OneRule(rules + R"({"force": 3})") + "}"));
  const Value user = Parsed(R"({"id": "u1"})");
  Evaluator evaluator(*snapshot, {.attributes = &user}, nullptr, Blocking::kNever);
  const Decision decision = Must(evaluator.Evaluate("f"));
  EXPECT_EQ(decision.json, "3");
  ASSERT_EQ(decision.exposures.size(), 20);
  for (std::size_t i = 0; i < 20; ++i) EXPECT_EQ(decision.exposures[i].experiment->key, fmt::format("e{}", i));
}

TEST(Evaluator, AColdStickyUnitIsNotBucketedAfresh) {
  const auto snapshot = SnapshotOf(Parsed(R"({"features": {"f": {"rules": [
      {"variations": ["old", "new"], "weights": [0, 1], "meta": [{"key": "a"}, {"key": "b"}]}]}}})"));
  const Value user = Parsed(R"({"id": 7})");
  StickyInMemory sticky;
  sticky.Assign("id", "7", {{"f__0", "a"}});

  Evaluator on_loop(*snapshot, {.attributes = &user}, &sticky, Blocking::kNever);
  EXPECT_EQ(MessageOf(on_loop.Evaluate("f")), "cold");
  on_loop.SaveAssignments();
  Evaluator on_pool(*snapshot, {.attributes = &user}, &sticky, Blocking::kAllowed);
  EXPECT_EQ(Must(on_pool.Evaluate("f")).json, R"("old")");
}

TEST(Evaluator, TheWorkOfStickyExperimentsGrowsWithTheirNumberAlone) {
  constexpr std::size_t kFlags = 16'000;  // A pass over the assignments for each would spend the budget.
  std::string features;
  for (std::size_t i = 0; i < kFlags; ++i) {
    features +=
        fmt::format(R"({}"f{}": {{"rules": [{{"variations": [0, 1], "meta": [{{"key": "a"}}, {{"key": "b"}}]}}]}})",
                    i == 0 ? "" : ",", i);
  }
  const auto snapshot = SnapshotOf(Parsed(R"({"features": {)" + features + "}}"));
  const Value user = Parsed(R"({"id": 7})");
  StickyInMemory sticky;
  for (const bool returns : {false, true}) {
    Evaluator evaluator(*snapshot, {.attributes = &user}, &sticky, Blocking::kAllowed);
    for (const Flag& flag : snapshot->flags()) {
      const Decision decision = Must(evaluator.Evaluate(flag));
      ASSERT_EQ(decision.assignment.value_or(Assignment()).sticky_bucket_used, returns);
    }
    evaluator.SaveAssignments();
    EXPECT_EQ(sticky.documents["id||7"].size(), kFlags);
  }
}

}  // namespace
}  // namespace manx::experiments
