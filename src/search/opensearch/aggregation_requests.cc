// How aggregations are asked for. aggregation_answers.cc reads what comes back.
#include <algorithm>
#include <cmath>
#include <limits>

#include "search/collect/aggregator.h"
#include "search/fault.h"
#include "search/opensearch/aggregations.h"
#include "search/opensearch/client.h"
#include "search/opensearch/query_writer.h"

namespace manx::search::opensearch {
namespace {

// By DateUnit.
constexpr std::array<std::string_view, 8> kUnits{"second", "minute", "hour", "day", "week", "month", "quarter", "year"};

// A shard picks its buckets before `min_doc_count` drops any, so it must pick many more than are wanted.
constexpr std::uint32_t kShardSizeForCounts = 10'000;
// The most that OpenSearch takes. It then holds 256 KiB for each bucket, so only the top level asks for it.
constexpr int kCardinalityPrecision = 40'000;

void WriteKey(const Aggregation& plan, const SortValue& value, JsonWriter& out) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    out.String(*text);
  } else if (plan.type == FieldType::kBoolean) {
    out.String(std::get<std::int64_t>(value) != 0 ? "true" : "false");
  } else {
    WriteStored(plan.type, std::get<std::int64_t>(value), out);
  }
}

void WriteKeys(const Aggregation& plan, std::span<const SortValue> values, JsonWriter& out) {
  out.BeginArray();
  for (const SortValue& value : values) WriteKey(plan, value, out);
  out.EndArray();
}

// Leaves the options open.
JsonWriter& Begin(std::string_view type, const Aggregation& plan, JsonWriter& out) {
  const auto mapped = std::ranges::find_if(plan.fields, [](const Field* field) { return field != nullptr; });
  out.Key(type).BeginObject().Key("field").String(mapped == plan.fields.end() ? kNoField : (*mapped)->name);
  const auto* instant = std::get_if<std::int64_t>(&plan.missing);
  if (plan.type == FieldType::kDate && instant != nullptr && type == "date_histogram") {
    // With a time zone, OpenSearch would take milliseconds for a local time.
    return out.Key("format").String(DateFormat().name()).Key("missing").String(DateFormat().Write(*instant));
  }
  if (plan.type == FieldType::kDate) out.Key("format").String("epoch_millis");
  if (!std::holds_alternative<std::monostate>(plan.missing)) WriteKey(plan, plan.missing, out.Key("missing"));
  return out;
}

void WriteChoice(const Aggregation& plan, const TermsAggregation& terms, JsonWriter& out) {
  if (terms.included) WriteKeys(plan, *terms.included, out.Key("include"));
  if (!terms.excluded.empty()) WriteKeys(plan, terms.excluded, out.Key("exclude"));
}

void WriteOrder(const Aggregation& plan, std::span<const BucketOrder> order, JsonWriter& out) {
  out.Key("order").BeginArray();
  for (const BucketOrder& step : order) {
    std::string path = step.by == BucketOrder::By::kKey ? "_key" : "_count";
    if (step.by == BucketOrder::By::kChild) {
      const auto* stats = std::get_if<StatsAggregation>(&plan.children[step.child].kind);
      path = fmt::format("a{}", step.child);
      if (stats != nullptr && !stats->only)
        path.append(".").append(kStatisticNames[static_cast<std::size_t>(step.statistic)]);
    }
    out.BeginObject().Key(path).String(step.descending ? "desc" : "asc").EndObject();
    if (step.by == BucketOrder::By::kKey) break;
  }
  out.EndArray();
}

class RequestWriter {
 public:
  RequestWriter(const VisibleKeys& keys, JsonWriter& out) : keys_(keys), out_(out) {}

  void WriteAll(std::span<const Aggregation> plans) {
    ++depth_;
    out_.BeginObject();
    for (std::size_t number = 0; number < plans.size(); ++number) {
      const Aggregation& plan = plans[number];
      out_.Key(fmt::format("a{}", number)).BeginObject();
      std::visit([&](const auto& kind) { Write(plan, kind); }, plan.kind);
      out_.EndObject();
      if (!plan.children.empty()) {
        out_.Key("aggs");
        WriteAll(plan.children);
      }
      out_.EndObject();
    }
    out_.EndObject();
    --depth_;
  }

 private:
  void Write(const Aggregation& plan, const TermsAggregation& terms) {
    Begin("terms", plan, out_).Key("size").Int(std::min<std::int64_t>(terms.size, kBucketsMax + 1));
    const std::uint32_t shard_size =
        terms.shard_size == 0 && terms.count_min > 1 ? kShardSizeForCounts : terms.shard_size;
    if (shard_size > 0) out_.Key("shard_size").Int(std::min<std::int64_t>(shard_size, kBucketsMax + 1));
    if (const VisibleKeys::List* visible = keys_.Of(plan)) {
      out_.Key("min_doc_count").Int(0).Key("include").Raw(visible->json.view());
    } else {
      WriteChoice(plan, terms, out_.Key("min_doc_count").Int(std::max(terms.count_min, 1U)));
    }
    WriteOrder(plan, terms.order, out_);
  }

  void Write(const Aggregation& plan, const RangeAggregation& ranges) {
    const auto write = [&](std::string_view key, double bound) {
      const bool rounds = plan.type == FieldType::kFloat && std::fabs(bound) <= std::numeric_limits<float>::max();
      if (std::isfinite(bound)) out_.Key(key).Double(rounds ? static_cast<float>(bound) : bound);
    };
    Begin("range", plan, out_).Key("ranges").BeginArray();
    for (std::size_t number = 0; number < ranges.ranges.size(); ++number) {
      out_.BeginObject().Key("key").String(std::to_string(number));
      write("from", ranges.ranges[number].from);
      write("to", ranges.ranges[number].to);
      out_.EndObject();
    }
    out_.EndArray();
  }

  void Write(const Aggregation& plan, const DateHistogramAggregation& histogram) {
    // Never 0: OpenSearch makes all empty buckets before it counts them, and can run out of memory.
    Begin("date_histogram", plan, out_).Key("min_doc_count").Int(std::max(histogram.count_min, 1U));
    if (const auto* unit = std::get_if<DateUnit>(&histogram.interval)) {
      out_.Key("calendar_interval").String(kUnits[static_cast<std::size_t>(*unit)]);
    } else {
      out_.Key("fixed_interval").String(fmt::format("{}ms", std::get<std::int64_t>(histogram.interval)));
    }
    if (plan.type == FieldType::kDate) out_.Key("time_zone").String(plan.zone.name());
    if (histogram.offset != 0) out_.Key("offset").Int(histogram.offset);
  }

  void Write(const Aggregation& plan, const StatsAggregation& stats) {
    const std::string_view type = !stats.only ? "stats"
                                  : stats.only == Statistic::kCount
                                      ? "value_count"
                                      : kStatisticNames[static_cast<std::size_t>(*stats.only)];
    Begin(type, plan, out_);
  }

  void Write(const Aggregation& plan, const CardinalityAggregation& /*cardinality*/) {
    Begin("cardinality", plan, out_);
    if (depth_ == 1) out_.Key("precision_threshold").Int(kCardinalityPrecision);
  }

  const VisibleKeys& keys_;
  JsonWriter& out_;
  int depth_ = 0;
};

// The buckets that are made whether or not a document falls into them, up to one more than the limit.
std::uint64_t FixedBuckets(std::span<const Aggregation> plans, const VisibleKeys& keys) {
  std::uint64_t sum = 0;
  for (const Aggregation& plan : plans) {
    std::uint64_t own = 0;
    if (const auto* ranges = std::get_if<RangeAggregation>(&plan.kind)) own = ranges->ranges.size();
    if (const VisibleKeys::List* visible = keys.Of(plan)) {
      own = std::min<std::uint64_t>(visible->count, std::get<TermsAggregation>(plan.kind).size);
    }
    sum += own + std::max<std::uint64_t>(own, 1) * FixedBuckets(plan.children, keys);
  }
  return std::min(sum, kBucketsMax + 1);
}

}  // namespace

Failure TooManyBuckets() {
  return Refuse(kSearchPhase, "too_many_buckets: the answer may have at most {} buckets", kBucketsMax);
}

VisibleKeys::VisibleKeys(std::span<const Aggregation> plans) { Gather(plans); }

void VisibleKeys::Gather(std::span<const Aggregation> plans) {
  for (const Aggregation& plan : plans) {
    const auto* terms = std::get_if<TermsAggregation>(&plan.kind);
    if (terms != nullptr && terms->count_min == 0) plans_.push_back(&plan);
    Gather(plan.children);
  }
}

void VisibleKeys::WriteRequest(JsonWriter& out) const {
  out.BeginObject();
  for (std::size_t number = 0; number < plans_.size(); ++number) {
    const Aggregation& plan = *plans_[number];
    // One too many fails the search, where a cut list would give a wrong answer.
    Begin("terms", plan, out.Key(fmt::format("a{}", number)).BeginObject()).Key("size").Int(kBucketsMax + 1);
    WriteChoice(plan, std::get<TermsAggregation>(plan.kind), out);
    out.EndObject().EndObject();
  }
  out.EndObject();
}

Status VisibleKeys::Read(std::string_view answer) {
  const Result<Setting> root = Setting::Parse(answer);
  if (!root) return Unreadable();
  for (std::size_t number = 0; number < plans_.size(); ++number) {
    const std::vector<Setting>& buckets = At(*root, {fmt::format("a{}", number), "buckets"}).children;
    if (buckets.size() > kBucketsMax) {
      return Refuse(kSearchPhase, "too_many_buckets: [min_doc_count] 0 takes a field of at most {} values",
                    kBucketsMax);
    }
    if (buckets.empty()) continue;
    List& list = keys_[plans_[number]];
    list.count = buckets.size();
    JsonWriter out(list.json);
    out.BeginArray();
    const bool is_boolean = plans_[number]->type == FieldType::kBoolean;
    for (const Setting& bucket : buckets) {
      const std::string& key = At(bucket, {"key"}).text;
      out.String(!is_boolean ? key : key == "0" ? "false" : "true");
    }
    out.EndArray();
  }
  return {};
}

const VisibleKeys::List* VisibleKeys::Of(const Aggregation& plan) const {
  const auto found = keys_.find(&plan);
  return found == keys_.end() ? nullptr : &found->second;
}

Status WriteAggregations(std::span<const Aggregation> plans, const VisibleKeys& keys, JsonWriter& out) {
  if (FixedBuckets(plans, keys) > kBucketsMax) return TooManyBuckets();
  RequestWriter(keys, out).WriteAll(plans);
  return {};
}

}  // namespace manx::search::opensearch
