// The queries whose values are not analysed.
#include <utility>

#include "search/dsl/compiler.h"
#include "search/dsl/query_parser.h"

namespace manx::search::dsl {
namespace {

// {"FIELD": VALUE} or {"FIELD": {"value": VALUE, ...}}.
struct FieldValue {
  std::string_view name;
  std::string value;
  float boost = 1;
  bool ignore_case = false;
  FuzzyOptions fuzzy;
};

Result<FieldValue> ReadFieldValue(std::string_view query, Json body) {
  MANX_ASSIGN(const JsonMember member, OnlyMemberOf(body, query));
  FieldValue read{member.key};
  if (!member.value.is_object()) {
    MANX_ASSIGN(read.value, TextOf(member.value, member.key));
    return read;
  }
  MANX_ASSIGN(const JsonObject options, ObjectOf(member.value, query));
  const bool fuzzy = query == "fuzzy";
  bool has_value = false;
  for (const auto [key, value] : options) {
    if (key == "value" || (key == query && query != "fuzzy")) {
      MANX_ASSIGN(read.value, TextOf(value, key));
      has_value = true;
    } else if (key == "boost") {
      MANX_ASSIGN(read.boost, BoostOf(value));
    } else if (!fuzzy && key == "case_insensitive") {
      MANX_ASSIGN(read.ignore_case, BoolOf(value, key));
    } else if (fuzzy && key == "fuzziness") {
      MANX_ASSIGN(read.fuzzy.fuzziness, TextOf(value, key).and_then(Fuzziness::Parse));
    } else if (fuzzy && key == "prefix_length") {
      MANX_ASSIGN(read.fuzzy.prefix_length, CountOf(value, key));
    } else if (fuzzy && key == "max_expansions") {
      MANX_ASSIGN(read.fuzzy.expansions_max, ExpansionsOf(value, key));
    } else if (fuzzy && key == "transpositions") {
      MANX_ASSIGN(read.fuzzy.transpositions, BoolOf(value, key));
    } else {
      return Unsupported(query, key);
    }
  }
  if (!has_value) return Lacks(query, "value");
  return read;
}

Result<std::vector<std::string>> ReadValues(Json list, std::string_view name) {
  if (!list.is_array()) return Refuse(kParsing, "[{:.100}] must be a list of values", name);
  if (const std::size_t count = list.get_array().value_unsafe().size(); count > kTermsMax) {
    return Refuse(kSearchPhase, "The number of terms [{}] in [{:.100}] has exceeded the allowed maximum of [{}]", count,
                  name, kTermsMax);
  }
  return TextsOf(list, name);
}

Result<Query> AnyNumber(Compiler& compiler, const Field& field, const std::vector<std::string>& texts) {
  NumberSetQuery set{field.id};
  BoolQuery spans;
  for (const std::string& text : texts) {
    MANX_ASSIGN(const NumberRange range, ValuesEqualTo(field, text, compiler.dates));
    if (range.low == range.high) {
      set.values.push_back(range.low);
    } else if (!range.empty()) {
      MANX_TRY(compiler.AddClauses(1));
      spans.should.push_back({NumberRangeQuery{field.id, range.low, range.high}});
    }
  }
  if (spans.should.empty()) return set.values.empty() ? Query{MatchNone{}} : Query{std::move(set)};
  if (!set.values.empty()) spans.should.push_back({std::move(set)});
  return ConstantScore({std::move(spans)});
}

Result<Query> AnyValue(Compiler& compiler, std::string_view name, std::vector<std::string> texts) {
  if (name == "_id") return Query{IdsQuery{std::move(texts)}};
  MANX_ASSIGN(const Field* field, compiler.FindField(name));
  if (field == nullptr || texts.empty()) return Query{MatchNone{}};
  if (field->kind() == FieldKind::kNumber) return AnyNumber(compiler, *field, texts);
  for (std::string& text : texts) text = TermOf(*field, text);
  return Query{TermSetQuery{field->id, std::move(texts)}};
}

std::string AsPattern(std::string_view term) {
  std::string pattern;
  for (const char byte : term) {
    if (byte == '*' || byte == '?' || byte == '\\') pattern += '\\';
    pattern += byte;
  }
  return pattern;
}

struct Range {
  std::optional<Bound> low;
  std::optional<Bound> high;
  DateContext dates;
  float boost = 1;
};

Status ReadBound(std::optional<Bound>& bound, Json value, std::string_view key) {
  bound.reset();
  if (value.is_null()) return {};
  MANX_ASSIGN(bound.emplace().text, TextOf(value, key));
  return {};
}

Result<Range> ReadRange(const Compiler& compiler, JsonObject options) {
  Range range{.dates = compiler.dates};
  bool includes_low = true;
  bool includes_high = true;
  for (const auto [key, value] : options) {
    if (key == "gt" || key == "gte" || key == "from") {
      MANX_TRY(ReadBound(range.low, value, key));
      if (key != "from") includes_low = key == "gte";
    } else if (key == "lt" || key == "lte" || key == "to") {
      MANX_TRY(ReadBound(range.high, value, key));
      if (key != "to") includes_high = key == "lte";
    } else if (key == "include_lower" || key == "include_upper") {
      MANX_ASSIGN((key == "include_lower" ? includes_low : includes_high), BoolOf(value, key));
    } else if (key == "format") {
      MANX_ASSIGN(range.dates.format, TextOf(value, key).and_then(DateFormat::Parse));
    } else if (key == "time_zone") {
      MANX_ASSIGN(const std::string zone, TextOf(value, key));
      MANX_ASSIGN(range.dates.zone, Zone::Parse(zone, compiler.blocking));
    } else if (key == "boost") {
      MANX_ASSIGN(range.boost, BoostOf(value));
    } else {
      return Unsupported("range", key);
    }
  }
  if (range.low) range.low->included = includes_low;
  if (range.high) range.high->included = includes_high;
  return range;
}

}  // namespace

Result<Query> ParseTerm(Compiler& compiler, Json body) {
  MANX_ASSIGN(const FieldValue term, ReadFieldValue("term", body));
  if (term.name == "_id" && !term.ignore_case) return Query{IdsQuery{{term.value}}, term.boost};
  MANX_ASSIGN(const Field* field, compiler.FindField(term.name));
  if (field == nullptr) return Query{MatchNone{}};
  if (term.ignore_case) {
    if (field->kind() == FieldKind::kNumber) {
      return Refuse(kSearchPhase, "[case_insensitive] needs a text or keyword field, unlike [{}]", field->name);
    }
    return Query{WildcardQuery{field->id, AsPattern(TermOf(*field, term.value)), true}, term.boost};
  }
  MANX_ASSIGN(Query query, ValueQuery(compiler, *field, term.value));
  return Boosted(std::move(query), term.boost);
}

Result<Query> ParseTerms(Compiler& compiler, Json body) {
  MANX_ASSIGN(const JsonObject options, ObjectOf(body, "terms"));
  std::optional<Query> query;
  float boost = 1;
  for (const auto [key, value] : options) {
    if (value.is_object()) return Refuse(kParsing, "[terms] does not support a terms lookup, as in [{:.100}]", key);
    if (key == "boost" && !value.is_array()) {
      MANX_ASSIGN(boost, BoostOf(value));
      continue;
    }
    if (query) return Unsupported("terms", key);
    MANX_ASSIGN(auto texts, ReadValues(value, key));
    MANX_ASSIGN(query, AnyValue(compiler, key, std::move(texts)));
  }
  if (!query) return Refuse(kParsing, "[terms] requires a field and its values");
  return Boosted(std::move(*query), boost);
}

Result<Query> ParseIds(Compiler& /*compiler*/, Json body) {
  MANX_ASSIGN(const JsonObject options, ObjectOf(body, "ids"));
  IdsQuery ids;
  float boost = 1;
  for (const auto [key, value] : options) {
    if (key == "values") {
      MANX_ASSIGN(ids.ids, value.is_array() ? ReadValues(value, key) : TextsOf(value, key));
    } else if (key == "boost") {
      MANX_ASSIGN(boost, BoostOf(value));
    } else {
      return Unsupported("ids", key);
    }
  }
  return Query{std::move(ids), boost};
}

Result<Query> ParseExists(Compiler& compiler, Json body) {
  MANX_ASSIGN(const JsonObject options, ObjectOf(body, "exists"));
  std::string name;
  float boost = 1;
  for (const auto [key, value] : options) {
    if (key == "field") {
      MANX_ASSIGN(name, TextOf(value, key));
    } else if (key == "boost") {
      MANX_ASSIGN(boost, BoostOf(value));
    } else {
      return Unsupported("exists", key);
    }
  }
  if (name.empty()) return Lacks("exists", "field");
  if (name == "_id") return Query{MatchAll{}, boost};
  MANX_ASSIGN(const Field* named, compiler.FindField(name));
  if (named != nullptr) return Query{ExistsQuery{named->id}, boost};
  // An object exists where one of its fields does.
  BoolQuery any;
  for (const Field* field : compiler.mapping.Match(name.find('*') == std::string::npos ? name + ".*" : name)) {
    if (field->indexed) any.should.push_back({ExistsQuery{field->id}});
  }
  if (any.should.empty()) return Query{MatchNone{}};
  MANX_TRY(compiler.AddClauses(any.should.size()));
  return Boosted(ConstantScore({std::move(any)}), boost);
}

Result<Query> ParsePrefix(Compiler& compiler, Json body) {
  MANX_ASSIGN(const FieldValue prefix, ReadFieldValue("prefix", body));
  MANX_ASSIGN(const Field* field, compiler.FindField(prefix.name));
  if (field == nullptr) return Query{MatchNone{}};
  MANX_ASSIGN(Query query, StartsWithQuery(*field, prefix.value));
  std::get<PrefixQuery>(query.node).ignore_case = prefix.ignore_case;
  return Boosted(std::move(query), prefix.boost);
}

Result<Query> ParseWildcard(Compiler& compiler, Json body) {
  MANX_ASSIGN(const FieldValue pattern, ReadFieldValue("wildcard", body));
  MANX_ASSIGN(const Field* field, compiler.FindField(pattern.name));
  if (field == nullptr) return Query{MatchNone{}};
  if (field->kind() == FieldKind::kNumber) return NeedsText("wildcard", *field);
  return Query{WildcardQuery{field->id, TermOf(*field, pattern.value), pattern.ignore_case}, pattern.boost};
}

Result<Query> ParseFuzzy(Compiler& compiler, Json body) {
  MANX_ASSIGN(const FieldValue word, ReadFieldValue("fuzzy", body));
  MANX_ASSIGN(const Field* field, compiler.FindField(word.name));
  if (field == nullptr) return Query{MatchNone{}};
  MANX_ASSIGN(Query query, NearQuery(*field, word.value, word.fuzzy));
  return Boosted(std::move(query), word.boost);
}

Result<Query> ParseRange(Compiler& compiler, Json body) {
  MANX_ASSIGN(const JsonMember member, OnlyMemberOf(body, "range"));
  MANX_ASSIGN(const JsonObject options, ObjectOf(member.value, member.key));
  MANX_ASSIGN(const Range range, ReadRange(compiler, options));
  MANX_ASSIGN(const Field* field, compiler.FindField(member.key));
  if (field == nullptr) return Query{MatchNone{}};
  if (!range.low && !range.high) return Query{ExistsQuery{field->id}, range.boost};
  if (field->kind() == FieldKind::kNumber) {
    MANX_ASSIGN(const NumberRange values, ValuesBetween(*field, range.low, range.high, range.dates));
    if (values.empty()) return Query{MatchNone{}};
    return Query{NumberRangeQuery{field->id, values.low, values.high}, range.boost};
  }
  TermRangeQuery terms{field->id};
  if (range.low) {
    terms.low = TermOf(*field, range.low->text);
    if (!range.low->included) terms.low += '\0';  // The least term after it.
  }
  if (range.high) {
    terms.high = TermOf(*field, range.high->text);
    terms.has_high = true;
    terms.includes_high = range.high->included;
  }
  return Query{std::move(terms), range.boost};
}

}  // namespace manx::search::dsl
