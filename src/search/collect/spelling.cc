#include "search/collect/spelling.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

namespace manx::search::aggregate {
namespace {

constexpr auto kParts = std::to_array<std::pair<Statistic, std::string_view>>(
    {{Statistic::kMin, "min"}, {Statistic::kMax, "max"}, {Statistic::kAvg, "avg"}, {Statistic::kSum, "sum"}});

// Clients look buckets up by keys that Java has spelled: "5.0", "0.25", "1.0E7".
std::string SpellAsJava(double value) {
  const bool plain = value == 0 || (std::fabs(value) >= 1e-3 && std::fabs(value) < 1e7);
  std::array<char, kJsonNumberBytesMax> text{};
  const auto form = plain ? std::chars_format::fixed : std::chars_format::scientific;
  char* end = std::to_chars(text.begin(), text.end(), value, form).ptr;
  char* exponent = std::find(text.begin(), end, 'e');
  std::string digits(text.begin(), exponent);
  if (digits.find('.') == std::string::npos) digits += ".0";
  return plain ? digits : fmt::format("{}E{}", digits, std::stoi(std::string(exponent + 1, end)));
}

std::string SpellBound(const Aggregation& plan, double bound) {
  if (std::isinf(bound)) return "*";
  return HasSpelling(plan.type) ? Spell(plan, bound) : SpellAsJava(bound);
}

}  // namespace

std::string Spell(const Aggregation& plan, double value) {
  if (plan.type == FieldType::kBoolean) return value != 0 ? "true" : "false";
  constexpr auto kLimit = static_cast<double>(kInstantMax);
  return plan.format.Write(static_cast<std::int64_t>(std::clamp(value, -kLimit, kLimit)), plan.zone);
}

std::string KeyOfRange(const Aggregation& plan, const RangeAggregation::Range& range) {
  return range.key ? *range.key : SpellBound(plan, range.from) + "-" + SpellBound(plan, range.to);
}

void BeginRange(const Aggregation& plan, const RangeAggregation::Range& range, std::string_view key, JsonWriter& out) {
  std::get<RangeAggregation>(plan.kind).keyed ? out.Key(key).BeginObject() : out.BeginObject().Key("key").String(key);
  const auto write = [&](std::string_view name, std::string_view text_name, double bound) {
    if (std::isinf(bound)) return;
    out.Key(name).Double(bound);
    if (HasSpelling(plan.type)) out.Key(text_name).String(Spell(plan, bound));
  };
  write("from", "from_as_string", range.from);
  write("to", "to_as_string", range.to);
}

void BeginInterval(const Aggregation& plan, std::int64_t key, std::string_view text, JsonWriter& out) {
  if (std::get<DateHistogramAggregation>(plan.kind).keyed) out.Key(text);
  out.BeginObject();
  if (plan.type == FieldType::kDate) out.Key("key_as_string").String(text);
  out.Key("key").Int(key);
}

void WriteFigures(const Aggregation& plan, const Figures& figures, JsonWriter& out) {
  const std::optional<Statistic> only = std::get<StatsAggregation>(plan.kind).only;
  const auto value = [&](Statistic statistic) { return figures[static_cast<std::size_t>(statistic)]; };
  const auto count = static_cast<std::int64_t>(value(Statistic::kCount));
  if (!only || only == Statistic::kCount) out.Key(only ? "value" : "count").Int(count);
  for (const auto& [statistic, name] : kParts) {
    if (!only || only == statistic) out.Key(only ? "value" : name).Double(value(statistic));
  }
  if (!HasSpelling(plan.type)) return;
  for (const auto& [statistic, name] : kParts) {
    if (only ? only != statistic || !std::isfinite(value(statistic)) : count == 0) continue;
    out.Key(fmt::format("{}_as_string", only ? "value" : name)).String(Spell(plan, value(statistic)));
  }
}

}  // namespace manx::search::aggregate
