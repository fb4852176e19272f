#include "search/dsl/bucket_parsers.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/text.h"
#include "search/collect/aggregator.h"

namespace manx::search::dsl {
namespace {

using By = BucketOrder::By;

constexpr double kUnbounded = std::numeric_limits<double>::infinity();
constexpr std::size_t kOrderStepsMax = 32;

// "price", "price.value" or "price.max".
Result<BucketOrder> OrderByChild(const Aggregation& plan, std::string_view path) {
  for (std::size_t index = 0; index < plan.children.size(); ++index) {
    const Aggregation& child = plan.children[index];
    if (!path.starts_with(child.name)) continue;
    const std::string_view part = path.substr(child.name.size());
    const auto* stats = std::get_if<StatsAggregation>(&child.kind);
    if (stats == nullptr && !std::holds_alternative<CardinalityAggregation>(child.kind)) continue;
    BucketOrder order{.by = By::kChild, .child = index};
    if (stats == nullptr || stats->only) {
      if (stats != nullptr) order.statistic = *stats->only;
      if (part.empty() || part == ".value") return order;
    } else if (part.starts_with('.')) {
      const auto* named = std::ranges::find(kStatisticNames, part.substr(1));
      order.statistic = static_cast<Statistic>(named - kStatisticNames.begin());
      if (named != kStatisticNames.end()) return order;
    }
  }
  return Refuse(kSearchPhase,
                "Invalid aggregation order path [{:.100}]: it must be _key, _count, or a metric of [{:.100}]", path,
                plan.name);
}

Result<std::vector<BucketOrder>> ParseOrder(const Aggregation& plan, Json value) {
  std::vector<BucketOrder> steps;
  MANX_TRY(ForEachItem(value, [&](Json item) -> Status {
    if (steps.size() == kOrderStepsMax) return Refuse(kParsing, "[order] has more than {} entries", kOrderStepsMax);
    MANX_ASSIGN(const JsonMember member, OnlyMemberOf(item, "order"));
    MANX_ASSIGN(const std::string direction, TextOf(member.value, member.key));
    BucketOrder step{.by = member.key == "_count" ? By::kCount : By::kKey};
    if (member.key != "_count" && member.key != "_key" && member.key != "_term") {
      MANX_ASSIGN(step, OrderByChild(plan, member.key));
    }
    step.descending = EqualsIgnoringCase(direction, "desc");
    if (!step.descending && !EqualsIgnoringCase(direction, "asc")) {
      return Refuse(kParsing, "Unknown order direction [{:.100}]", direction);
    }
    steps.push_back(step);
    return {};
  }));
  steps.push_back({By::kKey});
  return steps;
}

Result<std::vector<SortValue>> ParseValueSet(const AggregationDraft& draft, Json list, std::string_view name) {
  if (!list.is_array()) {
    return Refuse(kParsing, "[{}] of [terms] takes a list of values; patterns and partitions are not supported", name);
  }
  std::vector<SortValue> values;
  MANX_TRY(ForEachItem(list, [&](Json item) -> Status {
    MANX_ASSIGN(values.emplace_back(), StoredValue(draft, item, name));
    return {};
  }));
  std::ranges::sort(values);
  return values;
}

// A number is milliseconds, whatever the format.
Result<std::int64_t> InstantOf(const AggregationDraft& draft, Json value, std::string_view name) {
  if (value.is_number()) {
    constexpr auto kLimit = static_cast<double>(kInstantMax);
    return static_cast<std::int64_t>(std::clamp(value.get_double().value_unsafe(), -kLimit, kLimit));
  }
  MANX_ASSIGN(const std::string text, TextOf(value, name));
  return ReadDateMath(text, draft.plan.format, draft.dates, false);
}

Result<RangeAggregation::Range> ParseOneRange(const AggregationDraft& draft, Json item) {
  MANX_ASSIGN(const JsonObject options, ObjectOf(item, "ranges"));
  RangeAggregation::Range range{-kUnbounded, kUnbounded, {}};
  for (const auto [key, value] : options) {
    if (key != "key" && key != "from" && key != "to") return Unsupported("ranges", key);
    if (value.is_null()) continue;
    double& bound = key == "from" ? range.from : range.to;
    if (key == "key") {
      MANX_ASSIGN(range.key, TextOf(value, key));
    } else if (draft.plan.type == FieldType::kDate) {
      MANX_ASSIGN(const std::int64_t instant, InstantOf(draft, value, key));
      bound = static_cast<double>(instant);
    } else {
      MANX_ASSIGN(bound, NumberOf(value, key));
    }
  }
  return range;
}

std::optional<DateUnit> UnitNamed(std::string_view name) {
  static constexpr std::array<std::string_view, 16> kNames{"second",  "1s", "minute", "1m", "hour",  "1h",
                                                           "day",     "1d", "week",   "1w", "month", "1M",
                                                           "quarter", "1q", "year",   "1y"};
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<DateUnit>((found - kNames.begin()) / 2);
}

Status ReadInterval(DateHistogramAggregation& histogram, Json value, std::string_view key) {
  MANX_ASSIGN(const std::string text, TextOf(value, key));
  if (const auto unit = UnitNamed(text); unit && key != "fixed_interval") {
    histogram.interval = *unit;
    return {};
  }
  if (key == "calendar_interval") {
    return Refuse(kIllegalArgument, "The supplied interval [{:.100}] could not be parsed as a calendar interval", text);
  }
  MANX_ASSIGN(const std::int64_t millis, ReadMillis(text, key));
  if (millis == 0) return Refuse(kIllegalArgument, "[{}] must be more than zero", key);
  histogram.interval = millis;
  return {};
}

// "+6h", "-30m", or milliseconds.
Result<std::int64_t> OffsetOf(Json value) {
  MANX_ASSIGN(const std::string text, TextOf(value, "offset"));
  const bool negative = text.starts_with('-');
  const std::string length = text.substr(negative || text.starts_with('+') ? 1 : 0) + (value.is_number() ? "ms" : "");
  MANX_ASSIGN(const std::int64_t millis, ReadMillis(length, "offset"));
  return negative ? -millis : millis;
}

Status ReadBounds(const AggregationDraft& draft, DateHistogramAggregation& histogram, Json bounds) {
  MANX_ASSIGN(const JsonObject options, ObjectOf(bounds, "extended_bounds"));
  for (const auto [key, value] : options) {
    if (key != "min" && key != "max") return Unsupported("extended_bounds", key);
    if (value.is_null()) continue;
    MANX_ASSIGN((key == "min" ? histogram.first : histogram.last), InstantOf(draft, value, key));
  }
  if (histogram.first && histogram.last && *histogram.first > *histogram.last) {
    return Refuse(kSearchPhase, "[extended_bounds.min] cannot be greater than [extended_bounds.max]");
  }
  return {};
}

}  // namespace

Result<SortValue> StoredValue(const AggregationDraft& draft, Json value, std::string_view name) {
  if (draft.plan.type == FieldType::kDate) {
    MANX_ASSIGN(const std::int64_t instant, InstantOf(draft, value, name));
    return SortValue(instant);
  }
  MANX_ASSIGN(std::string text, TextOf(value, name));
  if (draft.plan.type == FieldType::kKeyword) return SortValue(std::move(text));
  MANX_ASSIGN(const std::int64_t number, StoredNumber(draft.field, text));
  return SortValue(number);
}

Result<TermsAggregation> ParseTermsOptions(const AggregationDraft& draft) {
  TermsAggregation terms{.order = {{By::kCount, true}, {By::kKey}}};
  for (const auto& [key, value] : draft.options) {
    if (key == "size") {
      MANX_ASSIGN(terms.size, CountOf(value, key));
      if (terms.size == 0) return Refuse(kIllegalArgument, "[size] of [terms] must be greater than 0");
    } else if (key == "min_doc_count") {
      MANX_ASSIGN(terms.count_min, CountOf(value, key));
    } else if (key == "order") {
      MANX_ASSIGN(terms.order, ParseOrder(draft.plan, value));
    } else if (key == "include") {
      MANX_ASSIGN(terms.included, ParseValueSet(draft, value, key));
    } else if (key == "exclude") {
      MANX_ASSIGN(terms.excluded, ParseValueSet(draft, value, key));
    } else if (key == "shard_size") {
      MANX_ASSIGN(terms.shard_size, CountOf(value, key));
    } else {
      return Unsupported(draft.type_name, key);
    }
  }
  return terms;
}

Result<RangeAggregation> ParseRangeOptions(const AggregationDraft& draft) {
  RangeAggregation parsed;
  for (const auto& [key, value] : draft.options) {
    if (key == "keyed") {
      MANX_ASSIGN(parsed.keyed, BoolOf(value, key));
    } else if (key == "ranges") {
      MANX_TRY(ForEachItem(value, [&](Json item) -> Status {
        if (parsed.ranges.size() == kBucketsMax) {
          return Refuse(kSearchPhase, "too_many_buckets: [ranges] may have at most {} entries", kBucketsMax);
        }
        MANX_ASSIGN(parsed.ranges.emplace_back(), ParseOneRange(draft, item));
        return {};
      }));
    } else {
      return Unsupported(draft.type_name, key);
    }
  }
  if (parsed.ranges.empty()) return Refuse(kSearchPhase, "No [ranges] specified for [{:.100}]", draft.plan.name);
  std::ranges::stable_sort(parsed.ranges, {}, [](const auto& range) { return std::pair(range.from, range.to); });
  return parsed;
}

Result<DateHistogramAggregation> ParseDateHistogramOptions(const AggregationDraft& draft) {
  DateHistogramAggregation histogram{.order = {{By::kKey}}};
  int intervals = 0;
  for (const auto& [key, value] : draft.options) {
    if (key == "calendar_interval" || key == "fixed_interval" || key == "interval") {
      MANX_TRY(ReadInterval(histogram, value, key));
      ++intervals;
    } else if (key == "offset") {
      MANX_ASSIGN(histogram.offset, OffsetOf(value));
    } else if (key == "min_doc_count") {
      MANX_ASSIGN(histogram.count_min, CountOf(value, key));
    } else if (key == "extended_bounds") {
      MANX_TRY(ReadBounds(draft, histogram, value));
    } else if (key == "order") {
      MANX_ASSIGN(histogram.order, ParseOrder(draft.plan, value));
    } else if (key == "keyed") {
      MANX_ASSIGN(histogram.keyed, BoolOf(value, key));
    } else {
      return Unsupported(draft.type_name, key);
    }
  }
  if (intervals != 1) {
    return Refuse(kIllegalArgument, "[date_histogram] needs one of [calendar_interval] and [fixed_interval]");
  }
  return histogram;
}

}  // namespace manx::search::dsl
