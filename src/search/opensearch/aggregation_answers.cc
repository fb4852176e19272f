// Writes OpenSearch's aggregations as the embedded engine would.
#include <algorithm>
#include <cmath>
#include <limits>

#include "search/collect/aggregator.h"
#include "search/collect/intervals.h"
#include "search/collect/spelling.h"
#include "search/dsl/reading.h"
#include "search/opensearch/aggregations.h"
#include "search/opensearch/client.h"

namespace manx::search::opensearch {
namespace {

// NaN for null.
double NumberAt(const Setting& parent, std::string_view key) {
  return dsl::ReadNumber(At(parent, {key}).text).value_or(std::numeric_limits<double>::quiet_NaN());
}

// Of a date histogram.
struct Interval {
  std::int64_t key;
  const Setting* bucket;  // An empty object where no document fell.
};

// What an order compares. As in the embedded engine, of no values the least and the greatest are infinite.
double ValueOf(const Aggregation& plan, const BucketOrder& order, const Setting& bucket) {
  if (order.by == BucketOrder::By::kCount) return static_cast<double>(IntAt(bucket, {"doc_count"}));
  const auto* stats = std::get_if<StatsAggregation>(&plan.children[order.child].kind);
  const auto statistic = static_cast<std::size_t>(order.statistic);
  const double value = NumberAt(At(bucket, {fmt::format("a{}", order.child)}),
                                stats == nullptr || stats->only ? "value" : kStatisticNames[statistic]);
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return std::isnan(value) ? aggregate::Figures{0, kInfinity, -kInfinity, value, 0}[statistic] : value;
}

void Order(const Aggregation& plan, std::span<const BucketOrder> order, std::vector<Interval>& intervals) {
  std::ranges::sort(intervals, [&](const Interval& a, const Interval& b) {
    for (const BucketOrder& step : order) {
      if (step.by == BucketOrder::By::kKey) return step.descending ? a.key > b.key : a.key < b.key;
      const double of_a = ValueOf(plan, step, *a.bucket);
      const double of_b = ValueOf(plan, step, *b.bucket);
      if (std::isnan(of_a) != std::isnan(of_b)) return std::isnan(of_b);
      if (of_a < of_b || of_b < of_a) return step.descending == (of_b < of_a);
    }
    return false;
  });
}

class AnswerWriter {
 public:
  explicit AnswerWriter(JsonWriter& out) : out_(out) {}

  // `parent` is empty for a bucket that OpenSearch was not asked for.
  void WriteMembers(std::span<const Aggregation> plans, const Setting& parent) {
    for (std::size_t number = 0; number < plans.size() && status_; ++number) {
      const Aggregation& plan = plans[number];
      const Setting& answer = At(parent, {fmt::format("a{}", number)});
      if (answer.children.empty() && !parent.children.empty()) status_ = Unreadable();
      cells_ += 1 + (plan.name.size() + plan.meta.size()) / kCellBytes;
      if (cells_ > kCellsMax) status_ = Refuse(kSearchPhase, "the aggregations have more than {} values", kCellsMax);
      out_.Key(plan.name).BeginObject();
      if (!plan.meta.empty()) out_.Key("meta").Raw(plan.meta);
      std::visit([&](const auto& kind) { Write(plan, kind, answer); }, plan.kind);
      out_.EndObject();
    }
  }

  // After a failure what was written is of no use.
  [[nodiscard]] const Status& status() const { return status_; }

 private:
  static constexpr std::size_t kCellBytes = 64;

  // Returns whether to go on.
  bool EndBucket(const Aggregation& plan, const Setting& bucket) {
    if (++buckets_ > kBucketsMax) status_ = TooManyBuckets();
    out_.Key("doc_count").Int(IntAt(bucket, {"doc_count"}));
    WriteMembers(plan.children, bucket);
    out_.EndObject();
    return status_.has_value();
  }

  void Write(const Aggregation& plan, const TermsAggregation& /*terms*/, const Setting& answer) {
    for (const std::string_view key : {"doc_count_error_upper_bound", "sum_other_doc_count"}) {
      out_.Key(key).Int(IntAt(answer, {key}));
    }
    out_.Key("buckets").BeginArray();
    for (const Setting& bucket : At(answer, {"buckets"}).children) {
      out_.BeginObject().Key("key");
      if (plan.type == FieldType::kKeyword) {
        out_.String(At(bucket, {"key"}).text);
      } else if (aggregate::IsReal(plan.type)) {
        out_.Double(NumberAt(bucket, "key"));
      } else {
        out_.Int(IntAt(bucket, {"key"}));
      }
      if (aggregate::HasSpelling(plan.type))
        out_.Key("key_as_string").String(aggregate::Spell(plan, NumberAt(bucket, "key")));
      if (!EndBucket(plan, bucket)) return;
    }
    out_.EndArray();
  }

  void Write(const Aggregation& plan, const RangeAggregation& ranges, const Setting& answer) {
    std::vector<const Setting*> buckets(ranges.ranges.size(), &none_);
    for (const Setting& bucket : At(answer, {"buckets"}).children) {
      const auto number = static_cast<std::size_t>(IntAt(bucket, {"key"}));
      if (number < buckets.size()) buckets[number] = &bucket;
    }
    out_.Key("buckets");
    ranges.keyed ? out_.BeginObject() : out_.BeginArray();
    for (std::size_t number = 0; number < buckets.size(); ++number) {
      const RangeAggregation::Range& range = ranges.ranges[number];
      aggregate::BeginRange(plan, range, aggregate::KeyOfRange(plan, range), out_);
      if (!EndBucket(plan, *buckets[number])) return;
    }
    ranges.keyed ? out_.EndObject() : out_.EndArray();
  }

  void Write(const Aggregation& plan, const DateHistogramAggregation& histogram, const Setting& answer) {
    std::vector<Interval> intervals;
    std::vector<std::int64_t> keys;  // Rising.
    for (const Setting& bucket : At(answer, {"buckets"}).children) {
      intervals.push_back({keys.emplace_back(IntAt(bucket, {"key"})), &bucket});
    }
    const auto add_if_empty = [&](std::int64_t key) {
      if (!std::ranges::binary_search(keys, key)) intervals.push_back({key, &none_});
      return intervals.size() <= kBucketsMax;
    };
    if (histogram.count_min == 0 && !aggregate::Intervals(histogram, plan.zone).ForEachKey(keys, add_if_empty)) {
      status_ = TooManyBuckets();
      return;
    }
    Order(plan, histogram.order, intervals);
    out_.Key("buckets");
    histogram.keyed ? out_.BeginObject() : out_.BeginArray();
    for (const auto [key, bucket] : intervals) {
      aggregate::BeginInterval(plan, key, plan.format.Write(key, plan.zone), out_);
      if (!EndBucket(plan, *bucket)) return;
    }
    histogram.keyed ? out_.EndObject() : out_.EndArray();
  }

  void Write(const Aggregation& plan, const StatsAggregation& stats, const Setting& answer) {
    aggregate::Figures figures{};
    for (std::size_t i = 0; i < figures.size(); ++i)
      figures[i] = NumberAt(answer, stats.only ? "value" : kStatisticNames[i]);
    for (const Statistic zero : {Statistic::kCount, Statistic::kSum}) {
      if (answer.children.empty() || (stats.only && stats.only != zero)) figures[static_cast<std::size_t>(zero)] = 0;
    }
    if (std::isnan(figures.front())) status_ = Unreadable();
    if (status_) aggregate::WriteFigures(plan, figures, out_);
  }

  void Write(const Aggregation& /*plan*/, const CardinalityAggregation& /*cardinality*/, const Setting& answer) {
    out_.Key("value").Int(IntAt(answer, {"value"}));
  }

  JsonWriter& out_;
  const Setting none_;
  Status status_;
  std::uint64_t buckets_ = 0;
  std::uint64_t cells_ = 0;
};

}  // namespace

Status RewriteAggregations(std::span<const Aggregation> plans, std::string_view answer, JsonWriter& out) {
  const Result<Setting> root = Setting::Parse(answer);
  if (!root || root->children.empty()) return Unreadable();
  AnswerWriter writer(out.BeginObject());
  writer.WriteMembers(plans, *root);
  out.EndObject();
  return writer.status();
}

}  // namespace manx::search::opensearch
