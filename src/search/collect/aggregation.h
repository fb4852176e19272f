// An aggregation as the engine runs it, its field and values resolved. The DSL compiles to this.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "search/collect/sort.h"
#include "search/mapping/calendar.h"
#include "search/mapping/date_format.h"
#include "search/mapping/mapping.h"

namespace manx::search {

enum class Statistic : std::uint8_t { kCount, kMin, kMax, kAvg, kSum };
inline constexpr std::array<std::string_view, 5> kStatisticNames{"count", "min", "max", "avg", "sum"};

struct BucketOrder {
  enum class By : std::uint8_t { kKey, kCount, kChild };

  By by = By::kKey;
  bool descending = false;
  std::size_t child = 0;  // A metric among the aggregation's children.
  Statistic statistic = Statistic::kCount;
};

struct TermsAggregation {
  std::uint32_t size = 10;
  std::uint32_t count_min = 1;
  std::vector<BucketOrder> order;                  // The last one is by key.
  std::optional<std::vector<SortValue>> included;  // Sorted, as the next is.
  std::vector<SortValue> excluded;
  std::uint32_t shard_size = 0;  // 0 for the default. The embedded engine is exact, and ignores it.
};

struct RangeAggregation {
  struct Range {
    double from;  // Included; infinite when there is none.
    double to;
    std::optional<std::string> key;
  };

  std::vector<Range> ranges;
  bool keyed = false;
};

struct DateHistogramAggregation {
  std::variant<DateUnit, std::int64_t> interval;  // Or milliseconds.
  std::int64_t offset = 0;
  std::uint32_t count_min = 0;
  std::optional<std::int64_t> first;  // With `count_min` 0 the buckets reach at least this far.
  std::optional<std::int64_t> last;
  std::vector<BucketOrder> order;
  bool keyed = false;
};

struct StatsAggregation {
  std::optional<Statistic> only;
};

struct CardinalityAggregation {};

struct Aggregation {
  std::string name;
  std::variant<TermsAggregation, RangeAggregation, DateHistogramAggregation, StatsAggregation, CardinalityAggregation>
      kind;
  std::vector<const Field*> fields;  // One for each target; null where it is not mapped.
  FieldType type = FieldType::kKeyword;
  SortValue missing;  // What a document without a value has.
  DateFormat format;
  Zone zone;
  std::string meta;  // JSON to send back, or empty.
  std::vector<Aggregation> children;
};

}  // namespace manx::search
