// GrowthBook's own conformance cases. Left out: `decrypt` and `urlRedirect`, and cases that turn on an SDK's settings.
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "experiments/eval/forcing.h"
#include "experiments/eval/javascript.h"
#include "experiments/eval/rule.h"
#include "experiments/eval/test_rig.h"

namespace manx::experiments {
namespace {

// As text, with the members of objects sorted.
std::string Canonical(const Value& value) {
  if (value.is_array()) {
    std::string text = "[";
    for (const Value& item : value.array()) text += Canonical(item) + ",";
    return text + "]";
  }
  if (!value.is_object()) return value.ToJson();
  std::map<std::string, std::string> members;
  for (const auto& [key, member] : value.object()) members[key] = Canonical(member);
  return testing::PrintToString(members);
}

Value TrackOf(const Assignment& assignment) {
  Buffer text;
  JsonWriter out(text);
  WriteTrack(assignment, out);
  return Parsed(text.view());
}

User UserOf(const Value& context) {
  return {.attributes = context.Find("attributes"),
          .forced_variations = context.Find("forcedVariations"),
          .url = context["url"].is_string() ? std::string_view(context["url"].string()) : ""};
}

bool UsesSdkSettings(const Value& context) {
  return context.Find("enabled") != nullptr || context.Find("qaMode") != nullptr;
}

// `context` with one more flag, "subject", which has the one rule.
Value WithRule(Value context, Value default_value, const Value& rule) {
  if (context.Find("features") == nullptr) context.Set("features", Value(Value::Object{}));
  context.Find("features")
      ->Set("subject",
            Value(Value::Object{{"defaultValue", std::move(default_value)}, {"rules", Value(Value::Array(1, rule))}}));
  return context;
}

class Spec : public testing::Test {
 protected:
  void SetUp() override {
    // The program is build/PRESET/NAME, and the data sets lie beside the repository.
    const auto file =
        std::filesystem::canonical("/proc/self/exe").parent_path() / "../../../shared/data/growthbook/cases.json";
    std::ifstream in(file);
    const char* ci = std::getenv("CI");  // NOLINT(concurrency-mt-unsafe): no other thread runs.
    if (!in && (ci == nullptr || std::string_view(ci) != "true")) GTEST_SKIP() << "needs " << file;
    ASSERT_TRUE(in) << "needs " << file;
    cases_ = Parsed(std::string(std::istreambuf_iterator<char>(in), {}));
  }

  // Expects `check` to run, rather than to return false, for `count` of the section's cases.
  void Each(std::string_view section, int count, const std::function<bool(const Value::Array&)>& check) {
    int checked = 0;
    for (const Value& one : cases_[section].array()) {
      SCOPED_TRACE(one.ToJson());
      checked += static_cast<int>(check(one.array()));
    }
    EXPECT_EQ(checked, count);
  }

 private:
  Value cases_;
};

bool CheckFeature(const Value::Array& one) {
  if (UsesSdkSettings(one[1])) return false;
  const auto snapshot = SnapshotOf(one[1]);
  Evaluator evaluator(*snapshot, UserOf(one[1]), nullptr, Blocking::kNever);
  const Decision decision = Must(evaluator.Evaluate(one[2].string()));
  const Value& expected = one[3];
  EXPECT_EQ(decision.json, expected["value"].ToJson());
  EXPECT_EQ(SourceName(decision.source), expected["source"].string());
  EXPECT_EQ(decision.rule_id, expected["ruleId"].string());

  const Value track = decision.assignment ? TrackOf(*decision.assignment) : Value();
  EXPECT_EQ(Canonical(track["result"]), Canonical(expected["experimentResult"]));
  Value experiment = expected["experiment"];
  if (experiment.is_object()) {
    experiment.Erase("condition");
    Value::Array& variations = experiment.Find("variations")->array();
    const auto chosen = static_cast<std::size_t>(expected["experimentResult"]["variationId"].number());
    for (std::size_t i = 0; i < variations.size(); ++i) {
      if (i != chosen) variations[i] = Value(Value::Object{});
    }
  }
  EXPECT_EQ(Canonical(track["experiment"]), Canonical(experiment));
  return true;
}

TEST_F(Spec, Features) { Each("feature", 38, CheckFeature); }

TEST_F(Spec, ContextualBandits) { Each("contextualBandit", 23, CheckFeature); }

TEST_F(Spec, Conditions) {
  Each("evalCondition", 174, [](const Value::Array& one) {
    const Value context(Value::Object{{"savedGroups", one.size() > 4 ? one[4] : Value()}});
    const Value rule(Value::Object{{"condition", one[1]}, {"force", Value(true)}});
    const auto snapshot = SnapshotOf(WithRule(context, Value(false), rule));
    Evaluator evaluator(*snapshot, {.attributes = &one[2]}, nullptr, Blocking::kNever);
    EXPECT_EQ(Must(evaluator.Evaluate("subject")).json, one[3].ToJson());
    return true;
  });
}

TEST_F(Spec, ExperimentsAsRules) {
  Each("run", 45, [](const Value::Array& one) {
    // A rule has no `active`, and its `force` means something else.
    const Value& experiment = one[2];
    if (UsesSdkSettings(one[1]) || experiment.Find("active") != nullptr || experiment.Find("force") != nullptr) {
      return false;
    }
    const auto snapshot = SnapshotOf(WithRule(one[1], experiment["variations"].array()[0], experiment));
    Evaluator evaluator(*snapshot, UserOf(one[1]), nullptr, Blocking::kNever);
    const Decision decision = Must(evaluator.Evaluate("subject"));
    EXPECT_EQ(decision.json, one[3].ToJson());
    EXPECT_EQ(decision.assignment.has_value(), one[4].boolean());
    EXPECT_EQ(decision.assignment && decision.assignment->hash_used, one[5].boolean());
    return true;
  });
}

TEST_F(Spec, StickyBuckets) {
  Each("stickyBucket", 9, [](const Value::Array& one) {
    const auto store = [](const Value& document, StickyInMemory& sticky) {
      for (const auto& [key, variation] : document["assignments"].object()) {
        sticky.Assign(document["attributeName"].string(), document["attributeValue"].string(),
                      {{key, variation.string()}});
      }
    };
    StickyInMemory sticky;
    for (const Value& document : one[2].array()) store(document, sticky);
    StickyInMemory expected = sticky;
    for (const auto& [key, document] : one[5].object()) {
      expected.documents.erase(key);
      store(document, expected);
    }

    const auto snapshot = SnapshotOf(one[1]);
    Evaluator evaluator(*snapshot, UserOf(one[1]), &sticky, Blocking::kAllowed);
    const Decision decision = Must(evaluator.Evaluate(one[3].string()));
    const Value track = decision.assignment ? TrackOf(*decision.assignment) : Value();
    EXPECT_EQ(Canonical(track["result"]), Canonical(one[4]));
    evaluator.SaveAssignments();
    EXPECT_EQ(sticky.documents, expected.documents);
    return true;
  });
}

TEST_F(Spec, Hashes) {
  Each("hash", 10, [](const Value::Array& one) {
    const double bucket = Hasher(one[0].string(), static_cast<int>(one[2].number())).Bucket(one[1].string());
    EXPECT_EQ(std::isnan(bucket) ? "null" : NumberToText(bucket), one[3].ToJson());
    return true;
  });
}

TEST_F(Spec, BucketRanges) {
  Each("getBucketRange", 9, [](const Value::Array& one) {
    const Value::Array& given = one[1].array();
    const auto ranges =
        BucketRanges(EffectiveWeights(static_cast<std::size_t>(given[0].number()), given[2]), given[1].number());
    EXPECT_EQ(ranges.size(), one[2].array().size());
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      EXPECT_NEAR(ranges[i].start, one[2].array().at(i).array()[0].number(), 1e-8);
      EXPECT_NEAR(ranges[i].end, one[2].array().at(i).array()[1].number(), 1e-8);
    }
    return true;
  });
}

TEST_F(Spec, ChosenVariations) {
  Each("chooseVariation", 9, [](const Value::Array& one) {
    std::vector<Range> ranges;
    for (const Value& range : one[2].array()) ranges.push_back({range.array()[0].number(), range.array()[1].number()});
    const auto found = FindRange(ranges, one[1].number());
    EXPECT_EQ(found ? static_cast<double>(*found) : -1, one[3].number());
    return true;
  });
}

TEST_F(Spec, EqualWeights) {
  Each("getEqualWeights", 4, [](const Value::Array& one) {
    std::vector<double> expected;
    for (const Value& weight : one[1].array()) expected.push_back(weight.number());
    EXPECT_THAT(EffectiveWeights(static_cast<std::size_t>(std::max(one[0].number(), 0.0)), Value()),
                testing::Pointwise(testing::DoubleNear(1e-8), expected));
    return true;
  });
}

TEST_F(Spec, Namespaces) {
  Each("inNamespace", 11, [](const Value::Array& one) {
    const Value rule(Value::Object{{"variations", Parsed("[true, true]")}, {"namespace", one[2]}});
    const auto snapshot = SnapshotOf(WithRule(Parsed("{}"), Value(false), rule));
    const Value attributes(Value::Object{{"id", one[1]}});
    Evaluator evaluator(*snapshot, {.attributes = &attributes}, nullptr, Blocking::kNever);
    EXPECT_EQ(Must(evaluator.Evaluate("subject")).json, one[3].ToJson());
    return true;
  });
}

TEST_F(Spec, QueryStrings) {
  Each("getQueryStringOverride", 11, [](const Value::Array& one) {
    Experiment experiment{.key = one[1].string()};
    experiment.variations.resize(static_cast<std::size_t>(one[3].number()));
    WorkBudget budget(Blocking::kNever);
    const auto index = ForcedVariation({.url = one[2].string()}, experiment, budget);
    EXPECT_EQ(index ? std::to_string(*index) : "null", one[4].ToJson());
    return true;
  });
}

}  // namespace
}  // namespace manx::experiments
