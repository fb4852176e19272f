#include "rank/trees/xgboost_tree.h"

#include <cmath>
#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "base/number.h"
#include "base/text.h"

namespace manx::rank {
namespace {

constexpr double kNoChild = -1;

bool IsIndex(double value, std::size_t end) {
  return value >= 0 && value < static_cast<double>(end) && value == std::trunc(value);
}

// `size` is that of the lists read before.
Result<std::vector<double>> ReadList(JsonPlace tree, std::string_view name, std::optional<std::size_t> size) {
  simdjson::dom::array list;
  if (tree[name].get(list) != simdjson::SUCCESS) return InvalidArgument("the list {} is missing", name);
  std::vector<double> numbers;
  numbers.reserve(list.size());
  for (simdjson::dom::element item : list) {
    const std::optional<double> number = ReadLooseNumber(simdjson::dom::element(item));
    if (!number) return InvalidArgument("{}[{}] is not a number", name, numbers.size());
    numbers.push_back(*number);
  }
  if (size && numbers.size() != *size) {
    return InvalidArgument("{} has {} items, but there are {} nodes", name, numbers.size(), *size);
  }
  return numbers;
}

// One item for each node.
struct Lists {
  static Result<Lists> Read(JsonPlace tree) {
    Lists lists;
    MANX_ASSIGN(lists.lefts, ReadList(tree, "left_children", std::nullopt));
    const std::size_t size = lists.lefts.size();
    if (size == 0) return InvalidArgument("it has no nodes");
    MANX_ASSIGN(lists.rights, ReadList(tree, "right_children", size));
    MANX_ASSIGN(lists.inputs, ReadList(tree, "split_indices", size));
    MANX_ASSIGN(lists.values, ReadList(tree, "split_conditions", size));
    MANX_ASSIGN(lists.default_lefts, ReadList(tree, "default_left", size));
    // Versions before 1.3 have no such list, and some later ones leave it empty.
    if (tree["split_type"].at(0).error() == simdjson::SUCCESS) {
      MANX_ASSIGN(lists.split_types, ReadList(tree, "split_type", size));
    }
    lists.split_types.resize(size);
    return lists;
  }

  std::vector<double> lefts;
  std::vector<double> rights;
  std::vector<double> inputs;
  std::vector<double> values;
  std::vector<double> default_lefts;
  std::vector<double> split_types;
};

}  // namespace

std::optional<double> ReadLooseNumber(JsonPlace place) {
  if (double number = 0; place.get(number) == simdjson::SUCCESS) return number;
  if (bool truth = false; place.get(truth) == simdjson::SUCCESS) return truth ? 1 : 0;
  std::string_view text;
  if (place.get(text) != simdjson::SUCCESS) return std::nullopt;
  if (text.starts_with('[') && text.ends_with(']')) text = Trim(text.substr(1, text.size() - 2));
  return ParseNumber<double>(text);
}

std::optional<std::size_t> ReadCount(JsonPlace place) {
  const std::optional<double> number = ReadLooseNumber(place);
  if (!number || !IsIndex(*number, std::numeric_limits<std::uint32_t>::max())) return std::nullopt;
  return static_cast<std::size_t>(*number);
}

Result<Tree> ReadXgboostTree(JsonPlace tree, std::size_t input_count) {
  if (ReadCount(tree["tree_param"]["size_leaf_vector"]).value_or(1) > 1) {
    return InvalidArgument("its leaves are vectors; multi-target models are not supported");
  }
  MANX_ASSIGN(const Lists lists, Lists::Read(tree));

  Tree nodes;
  std::vector<std::size_t> queue{0};  // The file's number for each of `nodes`, and for those to come.
  std::vector<bool> is_queued(lists.lefts.size());
  is_queued[0] = true;
  while (nodes.size() < queue.size()) {
    const std::size_t id = queue[nodes.size()];
    TreeNode& node = nodes.emplace_back(TreeNode{.value = static_cast<float>(lists.values[id])});
    if (lists.lefts[id] == kNoChild) continue;
    if (lists.split_types[id] != 0) {
      return InvalidArgument(
          "node {} is a categorical split, which is not supported; train without enable_categorical, on inputs such "
          "as \"profile.country == 'fr'\"",
          id);
    }
    if (!IsIndex(lists.inputs[id], input_count)) {
      return InvalidArgument("node {} splits on input {}, but the model has {} inputs", id, lists.inputs[id],
                             input_count);
    }
    node.input = static_cast<std::uint32_t>(lists.inputs[id]);
    node.left = static_cast<std::uint32_t>(queue.size());
    node.missing_goes_right = lists.default_lefts[id] == 0;
    for (const double child : {lists.lefts[id], lists.rights[id]}) {
      if (!IsIndex(child, is_queued.size())) {
        return InvalidArgument("node {} has the child {}, but there are {} nodes", id, child, is_queued.size());
      }
      queue.push_back(static_cast<std::size_t>(child));
      if (is_queued[queue.back()]) {
        return InvalidArgument("node {} leads to node {} again: a cycle, or a child with two parents", id, child);
      }
      is_queued[queue.back()] = true;
    }
  }
  return nodes;
}

}  // namespace manx::rank
