#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "search/collect/bucket_node.h"

namespace manx::search::aggregate {
namespace {

class RangeNode final : public BucketNode {
 public:
  RangeNode(const Aggregation& plan, const RangeAggregation& ranges, Shared& shared)
      : BucketNode(plan, shared), ranges_(ranges) {
    for (const RangeAggregation::Range& range : ranges.ranges)
      bounds_.push_back({Held(range.from), Held(range.to), static_cast<std::int64_t>(bounds_.size())});
    std::ranges::sort(bounds_, {}, &Bounds::from);
    double reach = -std::numeric_limits<double>::infinity();
    for (Bounds& bounds : bounds_) bounds.reach = reach = std::max(reach, bounds.to);
  }

  void Add(std::span<const Row> rows) override {
    const std::size_t search_steps = std::bit_width(bounds_.size());
    std::size_t steps = 0;
    for (const Row& row : rows) {
      // Values ascend, and the first one that is not below a range decides it.
      auto next = bounds_.begin();
      values().ForEach(row.doc, [&](std::int64_t value) {
        const double number = AsDouble(plan().type, value);
        next = std::ranges::upper_bound(next, bounds_.end(), number, {}, &Bounds::reach);
        for (; next != bounds_.end() && next->from <= number; ++next, ++steps) {
          if (number < next->to) Put(row, next->index);
        }
        steps += search_steps;
      });
      if (steps >= kUnpaidStepsMax && !budget().Work(std::exchange(steps, 0))) return;
    }
    if (budget().Work(steps)) Flush();
  }

  void WriteMembers(std::uint32_t owner, JsonWriter& out) override {
    out.Key("buckets");
    ranges_.keyed ? out.BeginObject() : out.BeginArray();
    std::int64_t index = 0;
    for (const RangeAggregation::Range& range : ranges_.ranges) {
      const std::string key = KeyOfRange(plan(), range);
      if (!budget().ShowBucket() || !budget().Hold(key.size() / 64)) return;
      BeginRange(plan(), range, key, out);
      WriteContent(Find(owner, index++), out);
      out.EndObject();
    }
    ranges_.keyed ? out.EndObject() : out.EndArray();
  }

 private:
  static constexpr std::size_t kUnpaidStepsMax = 4096;

  struct Bounds {
    double from;
    double to;
    std::int64_t index;  // In the request.
    double reach = 0;    // The greatest `to` of these bounds and all before them.
  };

  // A float field holds 0.1 as a float, which must fall into the range that starts at 0.1.
  [[nodiscard]] double Held(double bound) const {
    const bool rounds = plan().type == FieldType::kFloat && std::fabs(bound) <= std::numeric_limits<float>::max();
    return rounds ? static_cast<float>(bound) : bound;
  }

  const RangeAggregation& ranges_;
  std::vector<Bounds> bounds_;  // By `from`.
};

}  // namespace

std::unique_ptr<Node> MakeNode(const Aggregation& plan, const RangeAggregation& ranges, Shared& shared) {
  return std::make_unique<RangeNode>(plan, ranges, shared);
}

}  // namespace manx::search::aggregate
