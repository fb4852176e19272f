#include "cluster/placement.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "base/hash.h"
#include "base/key_column.h"
#include "base/random.h"

namespace manx::cluster {
namespace {

std::uint64_t Mix(std::uint64_t word) { return SplitMix(word).Next(); }

std::uint64_t WordOf(const Column& part, std::size_t row) {
  if (part.holds_text()) {
    const auto number = IntOfKey(part.Text(row));
    return number ? static_cast<std::uint64_t>(*number) : HashBytes(part.Text(row));
  }
  if (part.type() != ValueType::kFloat) return static_cast<std::uint64_t>(part.ints()[row]);
  const double value = part.floats()[row];
  return std::abs(value) < 0x1p63 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value)) : 0;
}

}  // namespace

Placement::Placement(std::vector<Node> nodes, std::size_t replicas) : nodes_(std::move(nodes)) {
  if (nodes_.empty()) nodes_.push_back({"", true});
  for (const Node& node : nodes_) seeds_.push_back(HashBytes(node.address));
  replicas_ = std::min(replicas, nodes_.size());
}

std::vector<std::vector<std::uint32_t>> Placement::Split(std::span<const Column* const> key, std::uint64_t salt) const {
  const std::size_t count = key.front()->size();
  std::vector<std::vector<std::uint32_t>> rows(nodes_.size());
  for (auto& own : rows) own.reserve(2 * count / rows.size());
  std::vector<std::pair<std::uint64_t, std::size_t>> lots(nodes_.size());
  const std::span winners = std::span(lots).first(replicas_);
  for (std::uint32_t row = 0; row < count; ++row) {
    std::uint64_t hash = 0;
    for (const Column* part : key) hash = Mix(hash ^ WordOf(*part, row));
    for (std::size_t node = 0; node < lots.size(); ++node) lots[node] = {Mix(hash ^ seeds_[node]), node};
    if (replicas_ == 1) {
      rows[std::ranges::max(lots).second].push_back(row);
      continue;
    }
    std::ranges::partial_sort(lots, lots.begin() + std::ssize(winners), std::greater());
    const auto self = std::ranges::find_if(winners, [&](const auto& lot) { return nodes_[lot.second].is_self; });
    rows[(self != winners.end() ? *self : winners[salt % replicas_]).second].push_back(row);
  }
  return rows;
}

}  // namespace manx::cluster
