// A query as the engine runs it: analysed, its fields and values resolved. The DSL compiles to this.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "search/types.h"

namespace manx::search {

// For the product of a query's boosts. Below it no sum of scores overflows a float.
inline constexpr float kBoostMax = 1e25F;

struct Query;

struct MatchNone {};

// These score 1.
struct MatchAll {};
struct IdsQuery {
  std::vector<std::string> ids;
};
struct ExistsQuery {
  FieldId field;
};
struct TermSetQuery {
  FieldId field;
  std::vector<std::string> terms;
};
struct PrefixQuery {
  FieldId field;
  std::string prefix;
  bool ignore_case = false;  // Of ASCII letters.
};
struct WildcardQuery {
  FieldId field;
  std::string pattern;  // With `*`, `?` and `\`.
  bool ignore_case = false;
};
struct TermRangeQuery {
  FieldId field;
  std::string low;  // Included.
  std::string high;
  bool has_high = false;
  bool includes_high = false;
};
struct NumberRangeQuery {
  FieldId field;
  std::int64_t low;  // Both included.
  std::int64_t high;
};
struct NumberSetQuery {
  FieldId field;
  std::vector<std::int64_t> values;
};
struct ConstantScoreQuery {
  std::shared_ptr<const Query> filter;
};

// These score by BM25.
struct TermQuery {
  FieldId field;  // Text, or a keyword with `use_similarity`.
  std::string term;
};
struct BooleanValueQuery {
  FieldId field;
  bool value;
};
// Terms that stand at one position, scored as one.
struct SynonymQuery {
  FieldId field;
  std::vector<std::string> terms;
};
struct FuzzyQuery {
  FieldId field;
  std::string term;
  std::uint32_t edits_max = 2;
  std::uint32_t prefix_length = 0;
  std::uint32_t expansions_max = 50;
  bool transpositions = true;
};
struct PhraseQuery {
  struct Word {
    std::uint32_t position;
    std::vector<std::string> terms;  // Any one of them.
  };

  FieldId field;
  std::vector<Word> words;
  std::uint32_t slop = 0;
  std::uint32_t prefix_expansions_max = 0;  // Above 0, the last word's terms are prefixes.
};

// As Lucene's: with no `must` or `filter` one `should` is needed, and with only `must_not` nothing matches.
struct BoolQuery {
  std::vector<Query> must;
  std::vector<Query> should;
  std::vector<Query> filter;
  std::vector<Query> must_not;
  std::uint32_t should_min = 0;
};
struct DisMaxQuery {
  std::vector<Query> queries;
  float tie_breaker = 0;
};

struct Query {
  std::variant<MatchNone, MatchAll, IdsQuery, ExistsQuery, TermSetQuery, PrefixQuery, WildcardQuery, TermRangeQuery,
               NumberRangeQuery, NumberSetQuery, ConstantScoreQuery, TermQuery, BooleanValueQuery, SynonymQuery,
               FuzzyQuery, PhraseQuery, BoolQuery, DisMaxQuery>
      node;
  float boost = 1;
};

}  // namespace manx::search
