// How the keys and figures of aggregations are shown, whichever engine found them.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/json_writer.h"
#include "search/collect/aggregation.h"

namespace manx::search::aggregate {

inline bool IsReal(FieldType type) { return type == FieldType::kFloat || type == FieldType::kDouble; }

// Dates and booleans are shown as text too.
inline bool HasSpelling(FieldType type) { return type == FieldType::kDate || type == FieldType::kBoolean; }
std::string Spell(const Aggregation& plan, double value);

std::string KeyOfRange(const Aggregation& plan, const RangeAggregation::Range& range);
// These open a bucket's object, and write what comes before its count.
void BeginRange(const Aggregation& plan, const RangeAggregation::Range& range, std::string_view key, JsonWriter& out);
void BeginInterval(const Aggregation& plan, std::int64_t key, std::string_view text, JsonWriter& out);

// By Statistic.
using Figures = std::array<double, 5>;
// The members of a StatsAggregation's answer.
void WriteFigures(const Aggregation& plan, const Figures& figures, JsonWriter& out);

}  // namespace manx::search::aggregate
