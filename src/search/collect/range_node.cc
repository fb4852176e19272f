#include <algorithm>
#include <cmath>

#include "search/collect/bucket_node.h"

namespace manx::search::aggregate {
namespace {

class RangeNode final : public BucketNode {
 public:
  RangeNode(const Aggregation& plan, const RangeAggregation& ranges, Shared& shared)
      : BucketNode(plan, shared), ranges_(ranges) {
    for (const RangeAggregation::Range& range : ranges.ranges) bounds_.push_back({Held(range.from), Held(range.to)});
  }

  void Add(std::span<const Row> rows) override {
    if (!budget().Work(rows.size() * bounds_.size())) return;
    for (const Row& row : rows) {
      numbers_.clear();
      values().ForEach(row.doc, [&](std::int64_t value) { numbers_.push_back(AsDouble(plan().type, value)); });
      for (std::size_t index = 0; index < bounds_.size(); ++index) {
        const auto first = std::ranges::lower_bound(numbers_, bounds_[index].from);
        if (first != numbers_.end() && *first < bounds_[index].to) Put(row, static_cast<std::int64_t>(index));
      }
    }
    Flush();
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
  struct Bounds {
    double from;
    double to;
  };

  // A float field holds 0.1 as a float, which must fall into the range that starts at 0.1.
  [[nodiscard]] double Held(double bound) const {
    const bool rounds = plan().type == FieldType::kFloat && std::fabs(bound) <= std::numeric_limits<float>::max();
    return rounds ? static_cast<float>(bound) : bound;
  }

  const RangeAggregation& ranges_;
  std::vector<Bounds> bounds_;
  std::vector<double> numbers_;
};

}  // namespace

std::unique_ptr<Node> MakeNode(const Aggregation& plan, const RangeAggregation& ranges, Shared& shared) {
  return std::make_unique<RangeNode>(plan, ranges, shared);
}

}  // namespace manx::search::aggregate
