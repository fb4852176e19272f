// Writes OpenSearch's aggregations as the embedded engine would.
#include <cmath>
#include <limits>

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

class AnswerWriter {
 public:
  explicit AnswerWriter(JsonWriter& out) : out_(out) {}

  void WriteMembers(std::span<const Aggregation> plans, const Setting& parent) {
    for (std::size_t number = 0; number < plans.size(); ++number) {
      const Aggregation& plan = plans[number];
      const Setting* answer = parent.Find(fmt::format("a{}", number));
      is_whole_ &= answer != nullptr;
      if (answer == nullptr) return;
      out_.Key(plan.name).BeginObject();
      if (!plan.meta.empty()) out_.Key("meta").Raw(plan.meta);
      std::visit([&](const auto& kind) { Write(plan, kind, *answer); }, plan.kind);
      out_.EndObject();
    }
  }

  [[nodiscard]] bool is_whole() const { return is_whole_; }

 private:
  void EndBucket(const Aggregation& plan, const Setting& bucket) {
    out_.Key("doc_count").Int(IntAt(bucket, {"doc_count"}));
    WriteMembers(plan.children, bucket);
    out_.EndObject();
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
      EndBucket(plan, bucket);
    }
    out_.EndArray();
  }

  void Write(const Aggregation& plan, const RangeAggregation& ranges, const Setting& answer) {
    std::vector<const Setting*> buckets(ranges.ranges.size());
    for (const Setting& bucket : At(answer, {"buckets"}).children) {
      const auto number = static_cast<std::size_t>(IntAt(bucket, {"key"}));
      if (number < buckets.size()) buckets[number] = &bucket;
    }
    out_.Key("buckets");
    ranges.keyed ? out_.BeginObject() : out_.BeginArray();
    for (std::size_t number = 0; number < buckets.size(); ++number) {
      is_whole_ &= buckets[number] != nullptr;
      if (buckets[number] == nullptr) return;
      const RangeAggregation::Range& range = ranges.ranges[number];
      aggregate::BeginRange(plan, range, aggregate::KeyOfRange(plan, range), out_);
      EndBucket(plan, *buckets[number]);
    }
    ranges.keyed ? out_.EndObject() : out_.EndArray();
  }

  void Write(const Aggregation& plan, const DateHistogramAggregation& histogram, const Setting& answer) {
    out_.Key("buckets");
    histogram.keyed ? out_.BeginObject() : out_.BeginArray();
    for (const Setting& bucket : At(answer, {"buckets"}).children) {
      const std::int64_t key = IntAt(bucket, {"key"});
      aggregate::BeginInterval(plan, key, plan.format.Write(key, plan.zone), out_);
      EndBucket(plan, bucket);
    }
    histogram.keyed ? out_.EndObject() : out_.EndArray();
  }

  void Write(const Aggregation& plan, const StatsAggregation& stats, const Setting& answer) {
    aggregate::Figures figures{};
    if (stats.only) {
      figures[static_cast<std::size_t>(*stats.only)] = NumberAt(answer, "value");
    } else {
      figures = {NumberAt(answer, "count"), NumberAt(answer, "min"), NumberAt(answer, "max"), NumberAt(answer, "avg"),
                 NumberAt(answer, "sum")};
    }
    is_whole_ &= !std::isnan(figures.front());
    if (is_whole_) aggregate::WriteFigures(plan, figures, out_);
  }

  void Write(const Aggregation& /*plan*/, const CardinalityAggregation& /*cardinality*/, const Setting& answer) {
    out_.Key("value").Int(IntAt(answer, {"value"}));
  }

  JsonWriter& out_;
  bool is_whole_ = true;
};

}  // namespace

Status RewriteAggregations(std::span<const Aggregation> plans, std::string_view answer, JsonWriter& out) {
  const Result<Setting> root = Setting::Parse(answer);
  if (!root) return Unreadable();
  AnswerWriter writer(out.BeginObject());
  writer.WriteMembers(plans, *root);
  out.EndObject();
  return writer.is_whole() ? Status() : Unreadable();
}

}  // namespace manx::search::opensearch
