#include "search/dsl/sort_parser.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/text.h"
#include "search/dsl/reading.h"
#include "search/mapping/values.h"

namespace manx::search {
namespace {

using dsl::JsonMember;
using dsl::JsonObject;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Whether `text` is the second of the two.
Result<bool> Either(std::string_view text, std::string_view name, std::string_view first, std::string_view second) {
  if (EqualsIgnoringCase(text, first)) return false;
  if (EqualsIgnoringCase(text, second)) return true;
  return Refuse(kIllegalArgument, "a sort's [{}] must be [{}] or [{}], found [{:.100}]", name, first, second, text);
}

Result<FieldType> TypeNamed(std::string_view name) {
  using enum FieldType;
  for (const FieldType type : {kKeyword, kInteger, kLong, kFloat, kDouble, kBoolean, kDate}) {
    if (NameOf(type) == name) return type;
  }
  return Refuse(kIllegalArgument, "[unmapped_type] does not support [{:.100}]", name);
}

Failure TooManyKeys() { return Refuse(kIllegalArgument, "[sort] has more than {} keys", kSortKeysMax); }

bool NamesField(std::string_view name) { return name != "_score" && name != "_doc" && name != "_id"; }

Result<SortClause> ParseClause(const JsonMember& member) {
  SortClause clause{std::string(member.key)};
  if (member.key == "_script" || member.key == "_geo_distance") return dsl::Unsupported("sort", member.key);
  if (member.value.is_string()) {
    MANX_ASSIGN(clause.descending, Either(member.value.get_string().value_unsafe(), "order", "asc", "desc"));
    return clause;
  }
  MANX_ASSIGN(const JsonObject options, dsl::ObjectOf(member.value, member.key));
  for (const auto [key, value] : options) {
    const bool of_fields = key == "mode" || key == "missing" || key == "unmapped_type";
    if (key != "order" && !(of_fields && NamesField(member.key))) return dsl::Unsupported("sort", key);
    MANX_ASSIGN(std::string text, dsl::TextOf(value, key));
    if (key == "order") {
      MANX_ASSIGN(clause.descending, Either(text, key, "asc", "desc"));
    } else if (key == "mode") {
      MANX_ASSIGN(clause.takes_greatest, Either(text, key, "min", "max"));
    } else if (key == "missing") {
      clause.missing = std::move(text);
    } else {
      MANX_ASSIGN(clause.unmapped_type, TypeNamed(text));
    }
  }
  return clause;
}

std::int64_t Extreme(FieldType type, bool greatest) {
  if (type == FieldType::kFloat || type == FieldType::kDouble) return SortableBits(greatest ? kInfinity : -kInfinity);
  if (type == FieldType::kInteger || type == FieldType::kBoolean) {
    return greatest ? std::numeric_limits<std::int32_t>::max() : std::numeric_limits<std::int32_t>::min();
  }
  return greatest ? std::numeric_limits<std::int64_t>::max() : std::numeric_limits<std::int64_t>::min();
}

// Reads a value as a hit's `sort` shows it, so a date's number is milliseconds whatever the field's format.
Result<SortValue> ReadValue(const SortKey& key, std::string_view text) {
  if (key.is_text()) return SortValue(std::string(text));
  const bool is_score = key.kind == SortKey::Kind::kScore;
  if (is_score || key.type == FieldType::kFloat || key.type == FieldType::kDouble) {
    const auto number = text == "Infinity" ? kInfinity : text == "-Infinity" ? -kInfinity : dsl::ReadNumber(text);
    if (number) return SortValue(SortableBits(key.type == FieldType::kDouble ? *number : static_cast<float>(*number)));
  } else if (const auto whole = dsl::ReadInteger(text)) {
    return SortValue(*whole);
  } else if (const auto number = dsl::ReadNumber(text); number && std::fabs(*number) >= 0x1p63) {
    // JavaScript rounds the extremes that stand for a missing value.
    return SortValue(Extreme(FieldType::kLong, *number > 0));
  } else if (key.kind == SortKey::Kind::kField) {
    const Field unmapped{.type = key.type};
    if (const auto stored = StoredNumber(key.field != nullptr ? *key.field : unmapped, text)) return SortValue(*stored);
  }
  return Refuse(kSearchPhase, "the sort value [{:.100}] is not of type [{}]", text, NameOf(key.type));
}

Result<SortKey> ResolveClause(const SortClause& clause, const Mapping& mapping) {
  using Kind = SortKey::Kind;
  SortKey key{.descending = clause.descending.value_or(clause.name == "_score")};
  if (!NamesField(clause.name)) {
    key.kind = clause.name == "_score" ? Kind::kScore : clause.name == "_id" ? Kind::kId : Kind::kDoc;
    if (key.kind != Kind::kId) key.type = key.kind == Kind::kScore ? FieldType::kFloat : FieldType::kLong;
    return key;
  }
  key.field = mapping.Find(clause.name);
  if (key.field == nullptr && !clause.unmapped_type) {
    return Refuse(kSearchPhase, "No mapping found for [{:.100}] in order to sort on", clause.name);
  }
  key.type = key.field != nullptr ? key.field->type : *clause.unmapped_type;
  if (key.type == FieldType::kText) {
    return Refuse(kSearchPhase, "cannot sort on the text field [{}]; use a keyword field instead", clause.name);
  }
  if (key.field != nullptr && !key.field->has_values) {
    return Refuse(kSearchPhase, "cannot sort on [{}]: it is mapped with [doc_values] false", clause.name);
  }
  key.takes_greatest = clause.takes_greatest.value_or(key.descending);
  key.missing_first = clause.missing == "_first";
  key.has_stand_in = !key.missing_first && clause.missing != "_last";
  if (key.has_stand_in) {
    MANX_ASSIGN(key.missing, ReadValue(key, clause.missing));
  } else if (!key.is_text()) {
    key.missing = Extreme(key.type, key.missing_first == key.descending);
  }
  return key;
}

}  // namespace

Result<std::vector<SortClause>> ParseSort(const Json& sort) {
  std::vector<SortClause> clauses;
  MANX_TRY(dsl::ForEachItem(sort, [&](Json item) -> Status {
    if (clauses.size() > kSortKeysMax) return TooManyKeys();
    if (item.is_string()) {
      clauses.push_back({std::string(item.get_string().value_unsafe())});
      return {};
    }
    MANX_ASSIGN(const JsonObject members, dsl::ObjectOf(item, "sort"));
    for (const JsonMember member : members) {
      if (clauses.size() > kSortKeysMax) return TooManyKeys();
      MANX_ASSIGN(clauses.emplace_back(), ParseClause(member));
    }
    return {};
  }));
  return clauses;
}

Result<std::vector<SortClause>> ParseSortParameter(std::string_view text) {
  std::vector<SortClause> clauses;
  while (!text.empty()) {
    const std::string_view entry = text.substr(0, text.find(','));
    text.remove_prefix(std::min(text.size(), entry.size() + 1));
    const std::size_t colon = entry.rfind(':');
    clauses.push_back({std::string(entry.substr(0, colon))});
    if (colon == std::string_view::npos) continue;
    MANX_ASSIGN(clauses.back().descending, Either(entry.substr(colon + 1), "order", "asc", "desc"));
  }
  return clauses;
}

Result<Sort> ResolveSort(std::span<const SortClause> clauses, const Mapping& mapping) {
  if (clauses.size() > kSortKeysMax) return TooManyKeys();
  Sort sort;
  for (const SortClause& clause : clauses) {
    MANX_ASSIGN(sort.emplace_back(), ResolveClause(clause, mapping));
  }
  if (sort.size() == 1 && sort.front().kind == SortKey::Kind::kScore && sort.front().descending) sort.clear();
  return sort;
}

Result<std::vector<SortValue>> ParseSearchAfter(const Json& values, const Sort& sort) {
  simdjson::dom::array items;
  if (values.get(items) != simdjson::SUCCESS) return Refuse(kParsing, "[search_after] must be a list");
  if (sort.empty()) return Refuse(kSearchPhase, "[search_after] needs a [sort] with more than the score");
  if (items.size() != sort.size()) {
    return Refuse(kSearchPhase, "search_after has {} value(s) but sort has {}", items.size(), sort.size());
  }
  std::vector<SortValue> after;
  for (const Json item : items) {
    const SortKey& key = sort[after.size()];
    if (item.is_null() && key.kind == SortKey::Kind::kField) {
      after.push_back(key.missing);
      continue;
    }
    MANX_ASSIGN(const std::string text, dsl::TextOf(item, "search_after"));
    MANX_ASSIGN(after.emplace_back(), ReadValue(key, text));
  }
  return after;
}

}  // namespace manx::search
