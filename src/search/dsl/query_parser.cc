#include "search/dsl/query_parser.h"

#include <array>
#include <utility>

#include "base/limits.h"
#include "search/dsl/compiler.h"

namespace manx::search {
namespace dsl {
namespace {

Result<Query> ParseAny(Compiler& compiler, Json value, std::size_t depth);

Status ParseInto(std::vector<Query>& queries, Compiler& compiler, Json value, std::size_t depth) {
  return ForEachItem(value, [&](Json item) -> Status {
    MANX_ASSIGN(Query query, ParseAny(compiler, item, depth));
    queries.push_back(std::move(query));
    return {};
  });
}

Result<Query> ParseBool(Compiler& compiler, JsonObject body, std::size_t depth) {
  BoolQuery clauses;
  float boost = 1;
  std::string minimum;
  bool adjusts_negative = true;
  for (const auto [key, value] : body) {
    std::vector<Query>* list = key == "must"       ? &clauses.must
                               : key == "should"   ? &clauses.should
                               : key == "filter"   ? &clauses.filter
                               : key == "must_not" ? &clauses.must_not
                                                   : nullptr;
    if (list != nullptr) {
      if (!value.is_null()) MANX_TRY(ParseInto(*list, compiler, value, depth));
    } else if (key == "boost") {
      MANX_ASSIGN(boost, BoostOf(value));
    } else if (key == "minimum_should_match") {
      if (value.is_null()) continue;
      MANX_ASSIGN(minimum, TextOf(value, key));
    } else if (key == "adjust_pure_negative") {
      MANX_ASSIGN(adjusts_negative, BoolOf(value, key));
    } else {
      return Unsupported("bool", key);
    }
  }
  if (clauses.must.empty() && clauses.should.empty() && clauses.filter.empty()) {
    MANX_TRY(compiler.AddClauses(clauses.must_not.empty() ? 1 : 0));
    if (clauses.must_not.empty()) return Query{MatchAll{}, boost};
    if (adjusts_negative) {
      clauses.filter.push_back({MatchAll{}});
      return Query{std::move(clauses), boost};  // As in OpenSearch, a minimum does not bind one that only excludes.
    }
  }
  Query query{std::move(clauses), boost};
  MANX_TRY(RequireShould(query, minimum));
  return query;
}

Result<Query> ParseConstantScore(Compiler& compiler, JsonObject body, std::size_t depth) {
  std::optional<Query> filter;
  float boost = 1;
  for (const auto [key, value] : body) {
    if (key == "filter") {
      MANX_ASSIGN(filter, ParseAny(compiler, value, depth));
    } else if (key == "boost") {
      MANX_ASSIGN(boost, BoostOf(value));
    } else {
      return Unsupported("constant_score", key);
    }
  }
  if (!filter) return Lacks("constant_score", "filter");
  return Boosted(ConstantScore(std::move(*filter)), boost);
}

Result<Query> ParseDisMax(Compiler& compiler, JsonObject body, std::size_t depth) {
  std::optional<std::vector<Query>> queries;
  float boost = 1;
  float tie_breaker = 0;
  for (const auto [key, value] : body) {
    if (key == "queries") {
      MANX_TRY(ParseInto(queries.emplace(), compiler, value, depth));
    } else if (key == "tie_breaker") {
      MANX_ASSIGN(tie_breaker, TieBreakerOf(value));
    } else if (key == "boost") {
      MANX_ASSIGN(boost, BoostOf(value));
    } else {
      return Unsupported("dis_max", key);
    }
  }
  if (!queries) return Lacks("dis_max", "queries");
  if (queries->empty()) MANX_TRY(compiler.AddClauses(1));
  return Boosted(BestOf(std::move(*queries), tie_breaker), boost);
}

Result<Query> ParseConstant(Query query, std::string_view name, Json body) {
  MANX_ASSIGN(const JsonObject options, ObjectOf(body, name));
  for (const auto [key, value] : options) {
    if (key != "boost") return Unsupported(name, key);
    MANX_ASSIGN(query.boost, BoostOf(value));
  }
  return query;
}

Result<Query> ParseMatchAll(Compiler& /*compiler*/, Json body) {
  return ParseConstant({MatchAll{}}, "match_all", body);
}
Result<Query> ParseMatchNone(Compiler& /*compiler*/, Json body) {
  return ParseConstant({MatchNone{}}, "match_none", body);
}

using LeafParser = Result<Query> (*)(Compiler&, Json);
using CompoundParser = Result<Query> (*)(Compiler&, JsonObject, std::size_t);

constexpr auto kLeaves = std::to_array<std::pair<std::string_view, LeafParser>>({
    {"match", ParseMatch},
    {"match_phrase", ParseMatchPhrase},
    {"match_phrase_prefix", ParseMatchPhrasePrefix},
    {"match_bool_prefix", ParseMatchBoolPrefix},
    {"multi_match", ParseMultiMatch},
    {"simple_query_string", ParseSimpleQueryString},
    {"term", ParseTerm},
    {"terms", ParseTerms},
    {"ids", ParseIds},
    {"exists", ParseExists},
    {"prefix", ParsePrefix},
    {"wildcard", ParseWildcard},
    {"fuzzy", ParseFuzzy},
    {"range", ParseRange},
    {"match_all", ParseMatchAll},
    {"match_none", ParseMatchNone},
});

constexpr auto kCompounds = std::to_array<std::pair<std::string_view, CompoundParser>>(
    {{"bool", ParseBool}, {"constant_score", ParseConstantScore}, {"dis_max", ParseDisMax}});

// `depth` counts the queries around this one.
Result<Query> ParseAny(Compiler& compiler, Json value, std::size_t depth) {
  MANX_ASSIGN(const JsonMember member, OnlyMemberOf(value, "query"));
  for (const auto& [name, parse] : kLeaves) {
    if (name != member.key) continue;
    const std::size_t clauses_before = compiler.clauses;
    MANX_ASSIGN(Query query, parse(compiler, member.value));
    if (compiler.clauses == clauses_before) MANX_TRY(compiler.AddClauses(1));
    return query;
  }
  for (const auto& [name, parse] : kCompounds) {
    if (name != member.key) continue;
    if (depth == kQueryDepthMax) {
      return Refuse(kIllegalArgument, "the query is nested more than {} deep", kQueryDepthMax);
    }
    MANX_ASSIGN(const JsonObject body, ObjectOf(member.value, name));
    return parse(compiler, body, depth + 1);
  }
  return Refuse(kParsing, "unknown query [{:.100}]", member.key);
}

}  // namespace
}  // namespace dsl

Result<Query> ParseQuery(const Json& query, const Mapping& mapping, Time now, Blocking blocking) {
  dsl::Compiler compiler{mapping, {.now = FloorDivide(Micros(now), 1000)}, blocking};
  return dsl::ParseAny(compiler, query, 0);
}

Result<Query> ParseQueryText(std::string_view query, const Mapping& mapping, Time now, Blocking blocking) {
  const auto root = ParseJson(Buffer(query), Limits().nesting_max);
  if (!root) return Refuse(kJsonParse, "{}", root.error().message);
  return ParseQuery(*root, mapping, now, blocking);
}

}  // namespace manx::search
