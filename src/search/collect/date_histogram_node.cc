#include <algorithm>
#include <array>
#include <optional>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/time.h"
#include "search/collect/bucket_node.h"

namespace manx::search::aggregate {
namespace {

// Half the usual length of each DateUnit. No change of the clocks makes a bucket shorter than that.
constexpr std::array<std::int64_t, 8> kHalfUnits{
    500, 30'000, 1'800'000, kDayMillis / 2, 3 * kDayMillis, 14 * kDayMillis, 45 * kDayMillis, 182 * kDayMillis};

class DateHistogramNode final : public BucketNode {
 public:
  DateHistogramNode(const Aggregation& plan, const DateHistogramAggregation& histogram, Shared& shared)
      : BucketNode(plan, shared), histogram_(histogram) {}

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

  // As KeyOf(), but it asks the calendar once for a bucket and not for each value.
  std::int64_t KnownKeyOf(std::int64_t instant) {
    const auto later = std::ranges::upper_bound(spans_, instant, {}, &Span::end);
    if (later != spans_.end() && later->Holds(instant)) return (last_ = *later).key;
    const std::int64_t key = KeyOf(instant);
    if (tried_.size() == kSpansMax || !tried_.insert(key).second) return key;
    // Where the clocks go back, a bucket may be in two pieces.
    const Span span{key, NextKey(key).value_or(key)};
    const Zone& zone = plan().zone;
    if (span.Holds(instant) && zone.OffsetAt(key - histogram_.offset) == zone.OffsetAt(span.end - histogram_.offset)) {
      spans_.insert(later, span);
    }
    return key;
  }

  [[nodiscard]] std::int64_t KeyOf(std::int64_t instant) const {
    const Zone& zone = plan().zone;
    const std::int64_t shifted = std::clamp(instant, -kInstantMax, kInstantMax) - histogram_.offset;
    if (const auto* unit = std::get_if<DateUnit>(&histogram_.interval)) {
      return RoundDown(shifted, *unit, zone) + histogram_.offset;
    }
    const std::int64_t length = std::get<std::int64_t>(histogram_.interval);
    const std::int64_t zone_offset = zone.OffsetAt(shifted);
    return zone.InstantOf(FloorDivide(shifted + zone_offset, length) * length, zone_offset) + histogram_.offset;
  }

  // Nothing at the end of time.
  [[nodiscard]] std::optional<std::int64_t> NextKey(std::int64_t key) const {
    const auto* unit = std::get_if<DateUnit>(&histogram_.interval);
    const std::int64_t stride = unit != nullptr ? kHalfUnits[static_cast<std::size_t>(*unit)]
                                                : (std::get<std::int64_t>(histogram_.interval) + 1) / 2;
    for (std::int64_t instant = key + stride, tries = 0; tries < 32; instant += stride, ++tries) {
      if (const std::int64_t next = KeyOf(instant); next > key) return next;
    }
    return std::nullopt;
  }

  bool FillGaps(std::uint32_t owner, std::vector<Bucket>& buckets) {
    std::optional<std::int64_t> first;
    std::optional<std::int64_t> last;
    if (histogram_.first) first = KeyOf(*histogram_.first + histogram_.offset);
    if (histogram_.last) last = KeyOf(*histogram_.last + histogram_.offset);
    for (const Bucket& bucket : buckets) {
      first = std::min(first.value_or(bucket.key), bucket.key);
      last = std::max(last.value_or(bucket.key), bucket.key);
    }
    for (auto key = first; key && last && *key <= *last; key = NextKey(*key)) {
      if (Find(owner, *key).count > 0) continue;
      if (!budget().ShowBucket()) return false;
      buckets.push_back({*key});
    }
    return true;
  }

  const DateHistogramAggregation& histogram_;
  std::vector<Span> spans_;  // In order.
  Span last_;
  std::unordered_set<std::int64_t> tried_;  // The keys that have a span, or can have none.
};

}  // namespace

std::unique_ptr<Node> MakeNode(const Aggregation& plan, const DateHistogramAggregation& histogram, Shared& shared) {
  return std::make_unique<DateHistogramNode>(plan, histogram, shared);
}

}  // namespace manx::search::aggregate
