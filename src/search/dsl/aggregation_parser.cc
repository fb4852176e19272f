#include "search/dsl/aggregation_parser.h"

#include <algorithm>
#include <array>
#include <optional>

#include "search/dsl/bucket_parsers.h"

namespace manx::search {
namespace dsl {
namespace {

enum class Form : std::uint8_t { kTerms, kRange, kDateHistogram, kStats, kCardinality };

struct Type {
  std::string_view name;
  Form form;
  FieldType unmapped;  // What a field is taken for that no mapping has. Only a kKeyword here admits keywords.
  std::optional<Statistic> only;
};

constexpr auto kTypes = std::to_array<Type>({
    {"terms", Form::kTerms, FieldType::kKeyword},
    {"range", Form::kRange, FieldType::kDouble},
    {"date_range", Form::kRange, FieldType::kDate},
    {"date_histogram", Form::kDateHistogram, FieldType::kDate},
    {"stats", Form::kStats, FieldType::kDouble},
    {"min", Form::kStats, FieldType::kDouble, Statistic::kMin},
    {"max", Form::kStats, FieldType::kDouble, Statistic::kMax},
    {"avg", Form::kStats, FieldType::kDouble, Statistic::kAvg},
    {"sum", Form::kStats, FieldType::kDouble, Statistic::kSum},
    {"value_count", Form::kStats, FieldType::kKeyword, Statistic::kCount},
    {"cardinality", Form::kCardinality, FieldType::kKeyword},
});

// Types whose stored values mean the same.
FieldType Widened(FieldType type) {
  return type == FieldType::kInteger ? FieldType::kLong : type == FieldType::kFloat ? FieldType::kDouble : type;
}

class Parser {
 public:
  Parser(std::span<const Mapping* const> mappings, Time now, Blocking blocking)
      : mappings_(mappings), now_(FloorDivide(Micros(now), 1000)), blocking_(blocking) {}

  Result<std::vector<Aggregation>> ParseAll(Json value) {
    MANX_ASSIGN(const JsonObject named, ObjectOf(value, "aggs"));
    std::vector<Aggregation> plans;
    for (const auto [name, body] : named) {
      if (++count_ > kAggregationsMax) {
        return Refuse(kIllegalArgument, "a request may have at most {} aggregations", kAggregationsMax);
      }
      if (name.empty() || name.find_first_of("[]>") != std::string_view::npos) {
        return Refuse(kParsing, "Invalid aggregation name [{:.100}]: it may not hold '[', ']' or '>'", name);
      }
      MANX_ASSIGN(plans.emplace_back(), ParseOne(name, body));
    }
    return plans;
  }

 private:
  Result<Aggregation> ParseOne(std::string_view name, Json body) {
    MANX_ASSIGN(const JsonObject members, ObjectOf(body, name));
    Aggregation plan{std::string(name)};
    const Type* type = nullptr;
    Json options;
    for (const auto [key, value] : members) {
      if ((key == "aggs" || key == "aggregations") && plan.children.empty()) {
        MANX_ASSIGN(plan.children, ParseAll(value));
      } else if (key == "meta") {
        MANX_TRY(ObjectOf(value, key));
        plan.meta = simdjson::minify(value);
      } else if (type != nullptr) {
        return Refuse(kParsing, "the aggregation [{:.100}] has two types: [{}] and [{:.100}]", name, type->name, key);
      } else {
        type = std::ranges::find(kTypes, key, &Type::name);
        if (type == kTypes.end()) return Refuse(kParsing, "Unknown aggregation type [{:.100}]", key);
        options = value;
      }
    }
    if (type == nullptr) return Refuse(kParsing, "Missing definition for aggregation [{:.100}]", name);
    MANX_TRY(ReadOptions(plan, *type, options));
    return plan;
  }

  Status ReadOptions(Aggregation& plan, const Type& type, Json body) const {
    MANX_ASSIGN(const JsonObject options, ObjectOf(body, type.name));
    std::optional<std::string> field_name;
    std::optional<Json> missing;
    std::vector<JsonMember> special;
    DateContext dates{.now = now_};
    for (const JsonMember option : options) {
      const auto [key, value] = option;
      if (key == "field") {
        MANX_ASSIGN(field_name, TextOf(value, key));
      } else if (key == "missing") {
        missing = value;
      } else if (key == "format") {
        MANX_ASSIGN(dates.format, TextOf(value, key).and_then(DateFormat::Parse));
      } else if (key == "time_zone") {
        MANX_ASSIGN(const std::string zone, TextOf(value, key));
        MANX_ASSIGN(dates.zone, Zone::Parse(zone, blocking_));
      } else if (key == "script") {
        return Unsupported(type.name, key);
      } else {
        special.push_back(option);
      }
    }
    if (!field_name) return Lacks(type.name, "field");

    const Field stand_in{.name = *field_name, .type = type.unmapped};
    MANX_ASSIGN(const Field* mapped, FindField(plan, type, *field_name));
    const Field& field = mapped != nullptr ? *mapped : stand_in;
    if (mapped != nullptr && field.type != FieldType::kDate && (dates.format || options["time_zone"].is_string())) {
      return Refuse(kSearchPhase, "[format] and [time_zone] need a date field, unlike [{}]", field.name);
    }
    plan.type = field.type;
    plan.format = dates.format.value_or(field.format);
    plan.zone = dates.zone;
    const AggregationDraft draft{plan, type.name, special, field, dates};
    if (missing) {
      MANX_ASSIGN(plan.missing, StoredValue(draft, *missing, "missing"));
    }
    return ReadKind(plan, type, draft);
  }

  // Fills in the plan's fields, and returns one that is mapped, or null.
  Result<const Field*> FindField(Aggregation& plan, const Type& type, const std::string& name) const {
    const Field* first = nullptr;
    for (const Mapping* mapping : mappings_) {
      const Field* field = plan.fields.emplace_back(mapping->Find(name));
      if (field != nullptr && field->type != FieldType::kText && !field->has_values) {
        return Refuse(kSearchPhase, "cannot aggregate on [{}]: it is mapped with [doc_values] false", name);
      }
      if (first == nullptr) first = field;
      if (field != nullptr && Widened(field->type) != Widened(first->type)) {
        return Refuse(kSearchPhase, "cannot aggregate on [{}]: it is of type [{}] in one index and [{}] in another",
                      name, NameOf(first->type), NameOf(field->type));
      }
    }
    if (first == nullptr) {
      const bool is_metadata = name == "_id" || name == "_index" || name == "_seq_no" || name == "_version";
      if (is_metadata) return Refuse(kIllegalArgument, "aggregations do not support the field [{}]", name);
      return first;
    }
    if (first->type == FieldType::kText) {
      return Refuse(kSearchPhase, "cannot aggregate on the text field [{}]; use a keyword field instead", name);
    }
    const bool is_whole = first->type == FieldType::kDate || Widened(first->type) == FieldType::kLong;
    if ((first->type == FieldType::kKeyword && type.unmapped != FieldType::kKeyword) ||
        (type.form == Form::kDateHistogram && !is_whole)) {
      return Refuse(kSearchPhase, "Field [{}] of type [{}] is not supported for aggregation [{}]", name,
                    NameOf(first->type), type.name);
    }
    return first;
  }

  static Status ReadKind(Aggregation& plan, const Type& type, const AggregationDraft& draft) {
    if (type.form == Form::kTerms) {
      MANX_ASSIGN(plan.kind, ParseTermsOptions(draft));
    } else if (type.form == Form::kRange) {
      MANX_ASSIGN(plan.kind, ParseRangeOptions(draft));
    } else if (type.form == Form::kDateHistogram) {
      MANX_ASSIGN(plan.kind, ParseDateHistogramOptions(draft));
    } else if (!plan.children.empty()) {
      return Refuse(kIllegalArgument, "[{:.100}] of type [{}] cannot accept sub-aggregations", plan.name, type.name);
    } else {
      for (const auto& [key, value] : draft.options) {
        if (type.form != Form::kCardinality || key != "precision_threshold") return Unsupported(type.name, key);
        MANX_TRY(CountOf(value, key));  // It asks for accuracy, and counts are exact.
      }
      if (type.form == Form::kStats) plan.kind = StatsAggregation{type.only};
      if (type.form == Form::kCardinality) plan.kind = CardinalityAggregation{};
    }
    return {};
  }

  const std::span<const Mapping* const> mappings_;
  const std::int64_t now_;
  const Blocking blocking_;
  std::size_t count_ = 0;
};

}  // namespace
}  // namespace dsl

Result<std::vector<Aggregation>> ParseAggregations(const Json& aggregations, std::span<const Mapping* const> mappings,
                                                   Time now, Blocking blocking) {
  return dsl::Parser(mappings, now, blocking).ParseAll(aggregations);
}

}  // namespace manx::search
