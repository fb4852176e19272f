// The spellings of older versions, and damaged files. tests/test_learned_rank.py has XGBoost itself as the judge.
#include "rank/trees/xgboost.h"

#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "base/testing.h"
#include "rank/trees/forest.h"

namespace manx::rank {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Nodes 3 and 4 have been deleted. The trees give 1 or 2, then 10, 100 and 1000.
constexpr std::string_view kModel = R"({"learner": {
  "attributes": {},
  "gradient_booster": {"name": "gbtree", "model": {"gbtree_model_param": {"num_trees": "4"}, "trees": [
    {"left_children": [1, -1, -1, -1, -1], "right_children": [2, -1, -1, -1, -1],
     "split_indices": [1, 0, 0, 2147483647, 4294967295], "split_conditions": [4.1E0, 1E0, 2, 0, 0],
     "default_left": [false, false, false, true, true], "tree_param": {"size_leaf_vector": "0"}},
    {"left_children": [-1], "right_children": [-1], "split_indices": [0], "split_conditions": [10], "default_left": [0]},
    {"left_children": [-1], "right_children": [-1], "split_indices": [0], "split_conditions": [1E2], "default_left": [0]},
    {"left_children": [-1], "right_children": [-1], "split_indices": [0], "split_conditions": [1E3], "default_left": [0]}
  ]}},
  "learner_model_param": {"base_score": "5E-1", "num_class": "0", "num_feature": "2"},
  "objective": {"name": "reg:linear"}}, "version": [1, 0, 0]})";

std::string With(std::string_view from, std::string_view to, std::string text = std::string(kModel)) {
  return text.replace(text.find(from), from.size(), to);
}

// For inputs below the threshold, at it, and missing.
std::vector<double> SampleScores(TreeModel model) {
  std::vector<double> scores(3);
  const auto fill = [](std::size_t /*begin*/, std::size_t /*count*/, std::span<BlockOf<float>> inputs) -> Status {
    for (BlockOf<float>& input : inputs) input = {{4, 4.1F, NAN}};
    return {};
  };
  Must(Forest(std::move(model)).Score(fill, scores));
  return scores;
}

std::vector<double> SampleScores(std::string_view text) {
  return SampleScores(Must(ParseXgboost(text, Rounds::kAsSaved)));
}
std::string ErrorOf(std::string_view text) { return MessageOf(ParseXgboost(text, Rounds::kAsSaved)); }

TEST(Xgboost, ReadsEachVersionsSpelling) {
  const std::string model(kModel);
  for (const std::string& text : {
           model,
           "\xEF\xBB\xBF\r\n" + model + "\r\n",
           R"({"Config": {}, "Model": )" + model + "}",
           With(R"("5E-1")", R"("[5E-1]")"),
           With(R"("5E-1")", R"("0.500000")"),
           With("[false, false, false, true, true]", "[0, 0, 0, 1, 1]"),
           With("2, 0, 0],", R"(2, NaN, -Infinity], "note\"NaN": "NaN\\", "loss_changes": [Infinity],)"),
           With(R"("tree_param")", R"("split_type": [], "tree_param")"),
           With(R"("tree_param")", R"("split_type": [0, 1, 0, 1, 0], "tree_param")"),
       }) {
    EXPECT_THAT(SampleScores(text), ElementsAre(1111.5, 1112.5, 1112.5)) << text;
  }
  EXPECT_THAT(SampleScores(With("[false,", "[true,")), ElementsAre(1111.5, 1112.5, 1111.5));
  EXPECT_THAT(SampleScores(With("4.1E0", "Infinity")), ElementsAre(1111.5, 1111.5, 1112.5));
  EXPECT_THAT(SampleScores(With("4.1E0", "NaN")), ElementsAre(1112.5, 1112.5, 1112.5));
}

TEST(Xgboost, FindsTheBestRoundsTreesInEachVersion) {
  const auto trees = [](std::string_view attributes, Rounds rounds, std::string_view parameters = "") {
    const std::string text = With(R"("num_trees")", fmt::format(R"({} "num_trees")", parameters),
                                  With("{}", fmt::format(R"({{"best_iteration": "0"{}}})", attributes)));
    return Must(ParseXgboost(text, rounds)).trees.size();
  };
  EXPECT_EQ(trees("", Rounds::kAsSaved), 4);
  EXPECT_EQ(trees("", Rounds::kBest), 1);
  EXPECT_EQ(trees(R"(, "scikit_learn": "{}")", Rounds::kAsSaved), 1);
  EXPECT_EQ(trees(R"(, "scikit_learn": "{}")", Rounds::kAll), 4);
  EXPECT_EQ(trees(R"(, "scikit_learn": "{\"missing\": NaN, \"num_parallel_tree\": 2}")", Rounds::kAsSaved), 2);
  EXPECT_EQ(trees(R"(, "scikit_learn": "{\"num_parallel_tree\": null, \"best_ntree_limit\": 2}")", Rounds::kBest), 2);
  EXPECT_EQ(trees(R"(, "best_ntree_limit": "2")", Rounds::kBest), 2);
  EXPECT_EQ(trees("", Rounds::kBest, R"("num_parallel_tree": "2",)"), 2);
  EXPECT_THAT(MessageOf(ParseXgboost(kModel, Rounds::kBest)), HasSubstr("no best_iteration"));
  EXPECT_THAT(MessageOf(ParseXgboost(With("{}", R"({"best_iteration": "4"})"), Rounds::kBest)),
              HasSubstr("needs 5 trees, but there are 4"));
}

TEST(Xgboost, NamesWhatIsMalformed) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {With("[1, -1,", "[0, -1,"), "tree 0: node 0 leads to node 0 again"},
      {With("[2, -1,", "[1, -1,"), "node 0 leads to node 1 again"},
      {With("[2, -1,", "[2, 0,", With("[1, -1,", "[1, 3,")), "node 1 leads to node 0 again"},
      {With("[2, -1,", "[5, -1,"), "has the child 5, but there are 5 nodes"},
      {With("[2, -1,", "[-1, -1,"), "has the child -1"},
      {With("[1, -1,", "[1.5, -1,"), "has the child 1.5"},
      {With("[1, 0, 0,", "[2, 0, 0,"), "splits on input 2, but the model has 2"},
      {With("[1, 0, 0,", "[NaN, 0, 0,"), "splits on input nan"},
      {With("[10]", "[10, 1]"), "tree 1: split_conditions has 2 items, but there are 1 nodes"},
      {With("[10]", "[null]"), "split_conditions[0] is not a number"},
      {With("[-1]", "[]"), "tree 1: it has no nodes"},
      {With("default_left", "x"), "the list default_left is missing"},
      {With(R"("4")", R"("5")"), "num_trees is 5, but there are 4"},
      {With(R"("2")", R"("4000000000")"), "the limit is 10000"},
      {With(R"("5E-1")", R"("[5E-1,5E-1]")"), "not one number"},
      {With("5E-1", "2", With("reg:linear", "binary:logistic")), "base_score is 2"},
      {With("reg:linear", "reg:new"), "the objective 'reg:new' is not supported"},
      {With(R"("gbtree")", R"("dart")"), "weight_drop"},
      {With(R"("attributes")", R"("feature_names": ["a"], "attributes")"), "1 feature_names for 2 inputs"},
      {std::string(kModel.substr(0, 200)), "damaged or cut short"},
      {"{\"a\":" + std::string(100'000, '['), "damaged or cut short"},
      {"{}", "no 'learner'"},
      {" \n", "the file is empty"},
      {"\xFF\xFE{", "UTF-16"},
      {"binf", "not JSON"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(ErrorOf(text), HasSubstr(message));
}

TEST(Xgboost, ADamagedFileIsRefusedOrScores) {
  constexpr std::string_view kBytes = "0123456789-1.E,[]{}\"\\";
  int scored = 0;
  for (std::uint64_t seed = 1; seed <= 20'000; ++seed) {
    std::mt19937_64 random(seed);
    std::string text(kModel);
    for (std::uint64_t changes = 1 + random() % 2; changes > 0; --changes) {
      text.replace(random() % text.size(), random() % 3, 1, kBytes[random() % kBytes.size()]);
    }
    Result<TreeModel> model = ParseXgboost(text, Rounds::kAsSaved);
    if (!model) continue;
    for (const double score : SampleScores(std::move(*model))) ASSERT_FALSE(std::isinf(score)) << seed;
    ++scored;
  }
  EXPECT_GT(scored, 500);
}

}  // namespace
}  // namespace manx::rank
