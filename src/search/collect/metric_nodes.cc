#include <algorithm>
#include <cmath>

#include "search/collect/cell_table.h"
#include "search/collect/node.h"

namespace manx::search::aggregate {
namespace {

constexpr double kNone = std::numeric_limits<double>::quiet_NaN();

struct Summary {
  std::int64_t count = 0;
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();
  double sum = 0;
  double lost = 0;  // What rounding took from the sum, by Knuth's two-sum.

  void Add(double value) {
    ++count;
    min = std::min(min, value);
    max = std::max(max, value);
    const double next = sum + value;
    const double added = next - sum;
    lost += (sum - (next - added)) + (value - added);
    sum = next;
  }

  [[nodiscard]] double total() const { return std::isfinite(lost) ? sum + lost : sum; }
};

// Gives `items` an entry for each row's owner.
template <typename Item>
bool Reach(std::vector<Item>& items, std::span<const Row> rows, Budget& budget) {
  std::uint32_t owner = 0;
  for (const Row& row : rows) owner = std::max(owner, row.owner);
  if (rows.empty() || owner < items.size()) return true;
  if (!budget.Hold(owner + 1 - items.size())) return false;
  items.resize(std::size_t{owner} + 1);
  return true;
}

class StatsNode final : public Node {
 public:
  StatsNode(const Aggregation& plan, Budget& budget)
      : plan_(plan), budget_(budget), values_(plan, Values::Keywords::kCounted, budget) {}

  void Enter(std::uint32_t target, const Segment& segment) override { values_.Enter(target, segment); }

  void Add(std::span<const Row> rows) override {
    if (!Reach(summaries_, rows, budget_)) return;
    values_.ForEach(rows, [&, type = plan_.type](const Row& row, std::int64_t value, bool /*is_first*/) {
      summaries_[row.owner].Add(AsDouble(type, value));
    });
  }

  void WriteMembers(std::uint32_t owner, JsonWriter& out) override {
    Figures figures;
    for (std::size_t i = 0; i < figures.size(); ++i) figures[i] = Value(owner, static_cast<Statistic>(i));
    WriteFigures(plan_, figures, out);
  }

  [[nodiscard]] double Value(std::uint32_t owner, Statistic statistic) const override {
    const Summary summary = owner < summaries_.size() ? summaries_[owner] : Summary();
    if (statistic == Statistic::kCount) return static_cast<double>(summary.count);
    if (statistic == Statistic::kSum) return summary.total();
    if (statistic == Statistic::kAvg) {
      return summary.count == 0 ? kNone : summary.total() / static_cast<double>(summary.count);
    }
    return statistic == Statistic::kMin ? summary.min : summary.max;
  }

 private:
  const Aggregation& plan_;
  Budget& budget_;
  Values values_;
  std::vector<Summary> summaries_;  // By owner.
};

// It tells keywords apart by 64 bits of hash.
class CardinalityNode final : public Node {
 public:
  CardinalityNode(const Aggregation& plan, Budget& budget)
      : budget_(budget), values_(plan, Values::Keywords::kHashed, budget) {}

  void Enter(std::uint32_t target, const Segment& segment) override { values_.Enter(target, segment); }

  void Add(std::span<const Row> rows) override {
    if (!Reach(counts_, rows, budget_)) return;
    values_.ForEach(rows, [&](const Row& row, std::int64_t key, bool /*is_first*/) {
      if (seen_.Has(row.owner, key) || !budget_.Hold(1)) return;
      seen_.Add(row.owner, key);
      ++counts_[row.owner];
    });
  }

  void WriteMembers(std::uint32_t owner, JsonWriter& out) override { out.Key("value").Int(CountOf(owner)); }

  [[nodiscard]] double Value(std::uint32_t owner, Statistic /*statistic*/) const override { return CountOf(owner); }

 private:
  [[nodiscard]] std::uint32_t CountOf(std::uint32_t owner) const { return owner < counts_.size() ? counts_[owner] : 0; }

  Budget& budget_;
  Values values_;
  CellTable seen_;
  std::vector<std::uint32_t> counts_;  // By owner.
};

}  // namespace

std::unique_ptr<Node> MakeNode(const Aggregation& plan, const StatsAggregation& /*stats*/, Shared& shared) {
  return std::make_unique<StatsNode>(plan, shared.budget);
}

std::unique_ptr<Node> MakeNode(const Aggregation& plan, const CardinalityAggregation& /*cardinality*/, Shared& shared) {
  return std::make_unique<CardinalityNode>(plan, shared.budget);
}

}  // namespace manx::search::aggregate
