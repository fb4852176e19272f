#include <algorithm>
#include <unordered_set>
#include <vector>

#include "search/collect/bucket_node.h"
#include "search/collect/intervals.h"

namespace manx::search::aggregate {
namespace {

class DateHistogramNode final : public BucketNode {
 public:
  DateHistogramNode(const Aggregation& plan, const DateHistogramAggregation& histogram, Shared& shared)
      : BucketNode(plan, shared), histogram_(histogram), intervals_(histogram, plan.zone) {}

  void Add(std::span<const Row> rows) override {
    if (!budget().Work(rows.size() * 8)) return;
    std::int64_t last = 0;
    values().ForEach(rows, [&](const Row& row, std::int64_t instant, bool is_first) {
      const std::int64_t key = last_.Holds(instant) ? last_.key : KnownKeyOf(instant);
      if (is_first || key != last) Put(row, key);
      last = key;
    });
    Flush();
  }

  void WriteMembers(std::uint32_t owner, JsonWriter& out) override {
    std::vector<Bucket> buckets = BucketsOf(owner);
    std::erase_if(buckets, [&](const Bucket& bucket) { return bucket.count < histogram_.count_min; });
    for (std::size_t shown = 0; shown < buckets.size(); ++shown) {
      if (!budget().ShowBucket()) return;
    }
    if (histogram_.count_min == 0 && !FillGaps(owner, buckets)) return;
    Order(buckets, buckets.size(), histogram_.order);

    out.Key("buckets");
    histogram_.keyed ? out.BeginObject() : out.BeginArray();
    for (const Bucket& bucket : buckets) {
      const std::string text = plan().format.Write(bucket.key, plan().zone);
      if (!budget().Hold(text.size() / 32)) return;
      BeginInterval(plan(), bucket.key, text, out);
      WriteContent(bucket, out);
      out.EndObject();
    }
    histogram_.keyed ? out.EndObject() : out.EndArray();
  }

 private:
  // The instants of one bucket.
  struct Span {
    std::int64_t key = 0;
    std::int64_t end = 0;

    [[nodiscard]] bool Holds(std::int64_t instant) const { return instant >= key && instant < end; }
  };

  static constexpr std::size_t kSpansMax = 4096;

  // As Intervals::KeyOf(), but it asks the calendar once for a bucket and not for each value.
  std::int64_t KnownKeyOf(std::int64_t instant) {
    const auto later = std::ranges::upper_bound(spans_, instant, {}, &Span::end);
    if (later != spans_.end() && later->Holds(instant)) return (last_ = *later).key;
    const std::int64_t key = intervals_.KeyOf(instant);
    if (tried_.size() == kSpansMax || !tried_.insert(key).second) return key;
    // Where the clocks go back, a bucket may be in two pieces.
    const Span span{key, intervals_.NextKey(key).value_or(key)};
    const Zone& zone = plan().zone;
    if (span.Holds(instant) && zone.OffsetAt(key - histogram_.offset) == zone.OffsetAt(span.end - histogram_.offset)) {
      spans_.insert(later, span);
    }
    return key;
  }

  bool FillGaps(std::uint32_t owner, std::vector<Bucket>& buckets) {
    std::vector<std::int64_t> keys(buckets.size());
    std::ranges::transform(buckets, keys.begin(), &Bucket::key);
    return intervals_.ForEachKey(keys, [&](std::int64_t key) {
      if (Find(owner, key).count > 0) return true;
      buckets.push_back({key});
      return budget().ShowBucket();
    });
  }

  const DateHistogramAggregation& histogram_;
  const Intervals intervals_;
  std::vector<Span> spans_;  // In order.
  Span last_;
  std::unordered_set<std::int64_t> tried_;  // The keys that have a span, or can have none.
};

}  // namespace

std::unique_ptr<Node> MakeNode(const Aggregation& plan, const DateHistogramAggregation& histogram, Shared& shared) {
  return std::make_unique<DateHistogramNode>(plan, histogram, shared);
}

}  // namespace manx::search::aggregate
