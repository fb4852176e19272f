#include "rank/trees/xgboost.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/names.h"
#include "base/text.h"
#include "rank/trees/model_text.h"
#include "rank/trees/xgboost_tree.h"

namespace manx::rank {
namespace {

struct Objective {
  std::string_view name;
  Link link = Link::kIdentity;
};

constexpr std::array<Objective, 18> kObjectives{{
    {"reg:squarederror"},
    {"reg:linear"},
    {"reg:squaredlogerror"},
    {"reg:pseudohubererror"},
    {"reg:absoluteerror"},
    {"reg:quantileerror"},
    {"rank:pairwise"},
    {"rank:ndcg"},
    {"rank:map"},
    {"binary:logitraw"},
    {"binary:logistic", Link::kLogistic},
    {"reg:logistic", Link::kLogistic},
    {"binary:hinge", Link::kStep},
    {"count:poisson", Link::kExp},
    {"reg:gamma", Link::kExp},
    {"reg:tweedie", Link::kExp},
    {"survival:cox", Link::kExp},
    {"survival:aft", Link::kExp},
}};

bool IsPresent(const JsonPlace& place) { return place.error() == simdjson::SUCCESS; }

// Empty for anything but a string.
std::string_view TextAt(const JsonPlace& place) {
  std::string_view text;
  return place.get(text) == simdjson::SUCCESS ? text : std::string_view();
}

// The result lives as long as `parser`.
Result<JsonPlace> ParseDocument(std::string_view bytes, simdjson::dom::parser& parser) {
  MANX_ASSIGN(const std::string text, ToStrictJson(bytes));
  const JsonPlace root = parser.parse(text);
  if (IsPresent(root)) return root;
  return InvalidArgument("the JSON is damaged or cut short: {}", simdjson::error_message(root.error()));
}

Status RequireOneOutput(JsonPlace learner) {
  const JsonPlace parameters = learner["learner_model_param"];
  const std::size_t classes = ReadCount(parameters["num_class"]).value_or(0);
  if (classes > 1 || TextAt(learner["objective"]["name"]).starts_with("multi:")) {
    return InvalidArgument("multi-class models are not supported (this has {} classes); a ranker needs one score",
                           classes);
  }
  if (const std::size_t targets = ReadCount(parameters["num_target"]).value_or(1); targets > 1) {
    return InvalidArgument("multi-target models are not supported (this has {} targets); a ranker needs one score",
                           targets);
  }
  return {};
}

Result<Link> ReadLink(JsonPlace learner) {
  const std::string_view name = TextAt(learner["objective"]["name"]);
  const auto* objective = std::ranges::find(kObjectives, name, &Objective::name);
  if (objective != kObjectives.end()) return objective->link;
  return InvalidArgument("the objective {} is not supported{}", Quote(name), Suggest(name, NamesOf(kObjectives)));
}

// The file holds the base as a score, so the link is undone.
Result<float> ReadBase(JsonPlace learner, Link link) {
  const std::optional<double> number = ReadLooseNumber(learner["learner_model_param"]["base_score"]);
  if (!number) return InvalidArgument("base_score is missing, or is not one number");
  const auto score = static_cast<float>(*number);
  float base = score;
  if (link == Link::kExp) base = std::log(score);
  if (link == Link::kLogistic && score >= 0 && score <= 1) {
    // Labels that are all alike give 0 or 1, which XGBoost moves this far inwards.
    constexpr float kMargin = 1e-6F;
    base = -std::log(1 / std::clamp(score, kMargin, 1 - kMargin) - 1);
  } else if (link == Link::kLogistic || std::isnan(base)) {
    return InvalidArgument("base_score is {}, which the objective cannot give", score);
  }
  return base;
}

Status ReadInputs(JsonPlace learner, TreeModel& model) {
  const std::optional<std::size_t> count = ReadCount(learner["learner_model_param"]["num_feature"]);
  if (!count) return InvalidArgument("num_feature is missing, or is not a count");
  if (*count > kModelInputsMax) return InvalidArgument("it has {} inputs; the limit is {}", *count, kModelInputsMax);
  model.input_count = *count;

  simdjson::dom::array names;
  if (learner["feature_names"].get(names) != simdjson::SUCCESS || names.size() == 0) return {};
  if (names.size() != *count) return InvalidArgument("it has {} feature_names for {} inputs", names.size(), *count);
  for (const simdjson::dom::element name : names) model.input_names.emplace_back(TextAt(simdjson::dom::element(name)));
  return {};
}

// The trees up to the end of round `best`. A round has several in a random forest, and each version says so in its own
// way.
Result<std::size_t> TreesThrough(std::size_t best, JsonPlace attributes, JsonPlace booster) {
  if (const auto end = ReadCount(booster["iteration_indptr"].at(best + 1))) return *end;
  if (const auto width = ReadCount(booster["gbtree_model_param"]["num_parallel_tree"])) return (best + 1) * *width;
  if (const auto limit = ReadCount(attributes["best_ntree_limit"])) return *limit;
  if (!IsPresent(attributes["scikit_learn"])) return best + 1;
  simdjson::dom::parser parser;
  const Result<JsonPlace> estimator = ParseDocument(TextAt(attributes["scikit_learn"]), parser);
  if (!estimator) return InvalidArgument("the attribute scikit_learn is not a JSON object");
  if (const auto limit = ReadCount((*estimator)["best_ntree_limit"])) return *limit;
  return (best + 1) * ReadCount((*estimator)["num_parallel_tree"]).value_or(1);
}

Status DropLateRounds(Rounds rounds, JsonPlace attributes, JsonPlace booster, std::vector<Tree>& trees) {
  const std::optional<std::size_t> best = ReadCount(attributes["best_iteration"]);
  if (rounds == Rounds::kBest && !best) {
    return InvalidArgument("it has no best_iteration; train with early stopping, or leave out 'rounds: best'");
  }
  if (rounds == Rounds::kAll || !best) return {};
  if (rounds == Rounds::kAsSaved && !IsPresent(attributes["scikit_learn"])) return {};
  MANX_ASSIGN(const std::size_t count, TreesThrough(*best, attributes, booster));
  if (count == 0 || count > trees.size()) {
    return InvalidArgument("best_iteration {} needs {} trees, but there are {}; 'rounds: all' ignores it", *best, count,
                           trees.size());
  }
  trees.resize(count);
  return {};
}

Result<std::vector<Tree>> ReadTrees(JsonPlace booster, std::size_t input_count) {
  simdjson::dom::array list;
  if (booster["trees"].get(list) != simdjson::SUCCESS) {
    return InvalidArgument("the list of trees is missing; {}", kHowToSaveJson);
  }
  std::vector<Tree> trees;
  for (const simdjson::dom::element item : list) {
    Result<Tree> tree = ReadXgboostTree(simdjson::dom::element(item), input_count);
    if (!tree) return Within(fmt::format("tree {}", trees.size()), tree.error());
    trees.push_back(std::move(*tree));
  }
  const std::size_t stated = ReadCount(booster["gbtree_model_param"]["num_trees"]).value_or(trees.size());
  if (stated != trees.size()) return InvalidArgument("num_trees is {}, but there are {}", stated, trees.size());
  return trees;
}

// DART gives each tree a weight.
Status Weigh(JsonPlace weights, std::vector<Tree>& trees) {
  simdjson::dom::array list;
  if (weights.get(list) != simdjson::SUCCESS || list.size() != trees.size()) {
    return InvalidArgument("weight_drop must have a number for each of the {} trees", trees.size());
  }
  auto tree = trees.begin();
  for (const simdjson::dom::element item : list) {
    const std::optional<double> weight = ReadLooseNumber(simdjson::dom::element(item));
    if (!weight) return InvalidArgument("weight_drop[{}] is not a number", tree - trees.begin());
    for (TreeNode& node : *tree++) {
      if (node.is_leaf()) node.value *= static_cast<float>(*weight);
    }
  }
  return {};
}

}  // namespace

Result<TreeModel> ParseXgboost(std::string_view bytes, Rounds rounds) {
  simdjson::dom::parser parser;
  MANX_ASSIGN(const JsonPlace root, ParseDocument(bytes, parser));
  // A training checkpoint has the model beside its configuration.
  const JsonPlace learner = IsPresent(root["Model"]) ? root["Model"]["learner"] : root["learner"];
  if (!IsPresent(learner)) return InvalidArgument("it has no 'learner', so it is not XGBoost's; {}", kHowToSaveJson);

  const JsonPlace outer = learner["gradient_booster"];
  const std::string_view kind = TextAt(outer["name"]);
  if (kind != "gbtree" && kind != "dart") {
    return InvalidArgument("the booster {} is not supported; train with gbtree or dart{}", Quote(kind),
                           kind == "gblinear" ? ", or write the weighted sum as a score" : "");
  }
  MANX_TRY(RequireOneOutput(learner));
  TreeModel model;
  MANX_ASSIGN(model.link, ReadLink(learner));
  MANX_ASSIGN(model.base, ReadBase(learner, model.link));
  MANX_TRY(ReadInputs(learner, model));

  const JsonPlace booster = IsPresent(outer["gbtree"]) ? outer["gbtree"]["model"] : outer["model"];
  MANX_ASSIGN(model.trees, ReadTrees(booster, model.input_count));
  if (kind == "dart" || IsPresent(outer["weight_drop"])) MANX_TRY(Weigh(outer["weight_drop"], model.trees));
  MANX_TRY(DropLateRounds(rounds, learner["attributes"], booster, model.trees));
  return model;
}

}  // namespace manx::rank
