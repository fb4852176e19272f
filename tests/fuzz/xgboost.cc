// A model's file. The vector walker's scores must equal those of a plain walk down each tree.
#include "rank/trees/xgboost.h"

#include <cmath>

#include "fuzz/support.h"
#include "rank/trees/forest.h"

namespace manx::fuzz {
namespace {

constexpr std::array<float, 9> kModelInputs{0, 0.5F, 1, 4.1F, -3, 1e30F, 100, 2, NAN};

float InputAt(std::size_t row, std::size_t input) { return kModelInputs[(row + input * (row / 9)) % 9]; }

float WalkTrees(const rank::TreeModel& model, std::size_t row) {
  float sum = model.base;
  for (const rank::Tree& tree : model.trees) {
    rank::TreeNode node = tree.at(0);
    while (!node.is_leaf()) {
      const float value = InputAt(row, node.input);
      node = tree.at(node.left + (std::isnan(value) ? node.missing_goes_right : !(value < node.value)));
    }
    sum += node.value;
  }
  return sum;
}

}  // namespace

bool FuzzXgboost(std::string_view input) {
  std::ignore = rank::ParseXgboost(input, rank::Rounds::kBest);
  auto model = rank::ParseXgboost(input, rank::Rounds::kAsSaved);
  if (!model) return false;
  const auto fill = [](std::size_t begin, std::size_t count, std::span<rank::BlockOf<float>> inputs) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      for (std::size_t row = 0; row < count; ++row) inputs[i][row] = InputAt(begin + row, i);
    }
    return Status();
  };
  std::array<double, 27> scores{};
  Must(rank::Forest(*model).Score(fill, scores));
  model->link = rank::Link::kIdentity;
  Must(rank::Forest(*model).Score(fill, scores));
  for (std::size_t row = 0; row < scores.size(); ++row) {
    const float sum = WalkTrees(*model, row);
    MANX_CHECK(std::isfinite(sum) ? scores[row] == sum : std::isnan(scores[row]));
  }
  return true;
}

}  // namespace manx::fuzz
