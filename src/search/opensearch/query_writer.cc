#include "search/opensearch/query_writer.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <string>

#include "search/fault.h"
#include "search/index/names.h"
#include "search/opensearch/definitions.h"

namespace manx::search::opensearch {
namespace {

constexpr std::int64_t kIntMax = std::numeric_limits<std::int32_t>::max();

// The least and the greatest value that a field can hold, as a segment keeps them.
NumberRangeQuery LimitsOf(const Field& field) {
  const auto around_zero = [&](double most) {
    return NumberRangeQuery{field.id, SortableBits(-most), SortableBits(most)};
  };
  if (field.type == FieldType::kFloat) return around_zero(std::numeric_limits<float>::max());
  if (field.type == FieldType::kDouble) return around_zero(std::numeric_limits<double>::max());
  if (field.type == FieldType::kBoolean) return {field.id, 0, 1};
  if (field.type == FieldType::kDate) return {field.id, -kInstantMax, kInstantMax};
  const auto most = static_cast<std::int64_t>((std::uint64_t{1} << (field.bits - 1)) - 1);
  return {field.id, -most - 1, most};
}

// The nearest float from a double on, upwards or downwards. An excluded bound lies between two floats.
std::int64_t ToFloat(std::int64_t stored, bool upwards) {
  const auto near = static_cast<float>(FromSortableBits(stored));
  if (upwards ? SortableBits(near) >= stored : SortableBits(near) <= stored) return SortableBits(near);
  const float most = std::numeric_limits<float>::max();
  return SortableBits(std::nextafter(near, upwards ? most : -most));
}

class QueryWriter {
 public:
  QueryWriter(const Mapping& mapping, std::size_t expansions_max, JsonWriter& out)
      : mapping_(mapping), expansions_max_(expansions_max), out_(out) {}

  // Boosts multiply down to the leaves. That of a filter is 0.
  void Write(const Query& query, float outer_boost) {
    const float boost = outer_boost == 0 ? 0 : outer_boost * query.boost;
    if (!(boost <= kBoostMax))
      status_ = Refuse(kIllegalArgument, "the query's boosts multiply to more than {}", kBoostMax);
    std::visit([&](const auto& node) { WriteNode(node, boost); }, query.node);
  }

  [[nodiscard]] const Status& status() const { return status_; }
  // Without the expansions.
  [[nodiscard]] std::size_t clauses() const { return clauses_; }
  // The leaves that score by expansions.
  [[nodiscard]] std::size_t expanding() const { return expanding_; }

 private:
  JsonWriter& Begin(std::string_view kind) { return out_.BeginObject().Key(kind).BeginObject(); }
  void End(float boost) {
    if (boost != 1) out_.Key("boost").Double(boost);
    out_.EndObject().EndObject();
  }
  JsonWriter& BeginLeaf(std::string_view kind) {
    ++clauses_;
    return Begin(kind);
  }
  JsonWriter& BeginOn(std::string_view kind, FieldId field) {
    return BeginLeaf(kind).Key(mapping_.fields()[field].name).BeginObject();
  }
  void EndOn(float boost) {
    End(boost);
    out_.EndObject();
  }

  void WriteEach(std::string_view key, const std::vector<Query>& queries, float boost) {
    if (queries.empty()) return;
    out_.Key(key).BeginArray();
    for (const Query& query : queries) Write(query, boost);
    out_.EndArray();
  }

  void WriteNode(const MatchNone& /*query*/, float /*boost*/) { out_.Raw(R"({"match_none":{}})"); }

  void WriteNode(const MatchAll& /*query*/, float boost) {
    BeginLeaf("match_all");
    End(boost);
  }

  void WriteNode(const IdsQuery& query, float boost) {
    BeginLeaf("ids").Key("values").BeginArray();
    for (const std::string& id : query.ids) {
      if (CheckId(id)) out_.String(id);
    }
    out_.EndArray();
    End(boost);
  }

  void WriteNode(const ExistsQuery& query, float boost) {
    const Field& field = mapping_.fields()[query.field];
    const bool is_text = field.type == FieldType::kText;
    if (is_text) {
      // Where Lucene can count these without visiting them, which hidden documents decide, it leaves out empty texts.
      // This clause adds no match, and cannot be counted so.
      Begin("constant_score").Key("filter");
      Begin("bool").Key("should").BeginArray();
      WriteNode(PrefixQuery{field.id, std::string(kGap)}, 1);
    }
    BeginLeaf("exists").Key("field").String(field.name);
    if (is_text) {
      End(1);
      out_.EndArray();
      End(1);
    }
    End(boost);
  }

  void WriteNode(const TermSetQuery& query, float boost) {
    Begin("constant_score").Key("filter");
    BeginLeaf("terms").Key(mapping_.fields()[query.field].name).Strings(query.terms);
    End(1);
    End(boost);
  }

  void WriteNode(const PrefixQuery& query, float boost) {
    BeginOn("prefix", query.field).Key("value").String(query.prefix);
    if (query.ignore_case) out_.Key("case_insensitive").Bool(true);
    EndOn(boost);
  }

  void WriteNode(const WildcardQuery& query, float boost) {
    BeginOn("wildcard", query.field).Key("value").String(query.pattern);
    if (query.ignore_case) out_.Key("case_insensitive").Bool(true);
    EndOn(boost);
  }

  void WriteNode(const TermRangeQuery& query, float boost) {
    BeginOn("range", query.field).Key("gte").String(query.low);
    if (query.has_high) out_.Key(query.includes_high ? "lte" : "lt").String(query.high);
    EndOn(boost);
  }

  void WriteValue(const Field& field, std::int64_t stored) {
    if (field.type == FieldType::kBoolean) {
      out_.Bool(stored != 0);
    } else {
      WriteStored(field.type, stored, out_);
    }
  }

  void WriteNode(const NumberRangeQuery& query, float boost) {
    const Field& field = mapping_.fields()[query.field];
    const NumberRangeQuery limits = LimitsOf(field);
    std::int64_t low = std::max(query.low, limits.low);
    std::int64_t high = std::min(query.high, limits.high);
    if (low <= high && field.type == FieldType::kFloat) {
      low = ToFloat(low, true);
      high = ToFloat(high, false);
    }
    if (low > high) return WriteNode(MatchNone{}, boost);
    if (low == limits.low && high == limits.high) return WriteNode(ExistsQuery{field.id}, boost);
    Begin("constant_score").Key("filter");
    BeginOn("range", field.id);
    if (field.type == FieldType::kDate) out_.Key("format").String("epoch_millis");
    for (const auto& [key, bound, limit] : {std::tuple("gte", low, limits.low), std::tuple("lte", high, limits.high)}) {
      if (bound == limit) continue;
      out_.Key(key);
      WriteValue(field, bound);
    }
    EndOn(1);
    End(boost);
  }

  void WriteNode(const NumberSetQuery& query, float boost) {
    const Field& field = mapping_.fields()[query.field];
    Begin("constant_score").Key("filter");
    if (field.type == FieldType::kDate) {
      // `terms` would read them by the field's format.
      Begin("bool").Key("should").BeginArray();
      for (const std::int64_t value : query.values) WriteNode(NumberRangeQuery{field.id, value, value}, 0);
    } else {
      const NumberRangeQuery limits = LimitsOf(field);
      BeginLeaf("terms").Key(field.name).BeginArray();
      for (const std::int64_t value : query.values) {
        if (value >= limits.low && value <= limits.high) WriteValue(field, value);
      }
    }
    out_.EndArray();
    End(1);
    End(boost);
  }

  void WriteNode(const ConstantScoreQuery& query, float boost) {
    Begin("constant_score").Key("filter");
    Write(*query.filter, 0);
    End(boost);
  }

  void WriteNode(const TermQuery& query, float boost) {
    BeginOn("term", query.field).Key("value").String(query.term);
    EndOn(boost);
  }

  void WriteNode(const BooleanValueQuery& query, float boost) {
    BeginOn("term", query.field).Key("value").Bool(query.value);
    EndOn(boost);
  }

  // For kTermsAnalyzer.
  void WriteWords(std::span<const PhraseQuery::Word> words) {
    std::string text;
    std::uint32_t position = 0;
    for (const PhraseQuery::Word& word : words) {
      for (; position < word.position; ++position) text.append(kGap).append(kNextWord);
      for (const std::string& term : word.terms) {
        const auto holds = [&](std::string_view mark) { return term.find(mark) != std::string::npos; };
        if (term.empty() || holds(kNextWord) || holds(kSameWord) || holds(kGap)) {
          status_ = Refuse(kSearchPhase, "on OpenSearch a phrase's word may not be empty or hold U+FDD0 to U+FDD2");
        }
        text.append(&term == word.terms.data() ? "" : kSameWord).append(term);
      }
      text.append(kNextWord);
      ++position;
    }
    out_.Key("query").String(text).Key("analyzer").String(kTermsAnalyzer);
  }

  void WriteNode(const SynonymQuery& query, float boost) {
    const PhraseQuery::Word word{0, query.terms};
    BeginOn("match", query.field);
    WriteWords({&word, 1});
    EndOn(boost);
  }

  // `write` gets the most expansions, or 0 for all, and a boost.
  template <typename WriteLeaf>
  void WriteExpanding(std::size_t expansions, float boost, const WriteLeaf& write) {
    if (boost == 0) return write(0, 0);
    ++expanding_;
    if (expansions == 0) {
      Begin("constant_score").Key("filter");
      write(0, 0);
      return End(boost);
    }
    Begin("bool").Key("filter");
    write(0, 0);
    out_.Key("should");
    write(expansions, boost);
    End(1);
  }

  void WriteNode(const FuzzyQuery& query, float boost) {
    const auto write = [&](std::size_t expansions, float own_boost) {
      // The `fuzzy` query ignores `rewrite` on a keyword.
      BeginOn("match", query.field).Key("query").String(query.term).Key("analyzer").String(kTermsAnalyzer);
      out_.Key("fuzziness").Int(query.edits_max).Key("fuzzy_transpositions").Bool(query.transpositions);
      out_.Key("prefix_length").Int(query.prefix_length);
      if (expansions == 0) {
        out_.Key("fuzzy_rewrite").String("constant_score");
      } else {
        out_.Key("max_expansions").Int(static_cast<std::int64_t>(expansions));
      }
      EndOn(own_boost);
    };
    WriteExpanding(std::min<std::size_t>(query.expansions_max, expansions_max_), boost, write);
  }

  void WriteNode(const PhraseQuery& query, float boost) {
    if (query.words.empty()) return WriteNode(MatchNone{}, boost);
    const bool has_prefix = query.prefix_expansions_max > 0;
    const auto write = [&](std::size_t expansions, float own_boost) {
      if (has_prefix && expansions == 0 && query.words.size() == 1) {
        // A phrase of one word becomes a clause for each expansion, and those are limited.
        Begin("bool").Key("should").BeginArray();
        for (const std::string& term : query.words[0].terms) WriteNode(PrefixQuery{query.field, term}, 0);
        out_.EndArray();
        return End(1);
      }
      clauses_ += query.words.size() - 1;
      BeginOn(has_prefix ? "match_phrase_prefix" : "match_phrase", query.field).Key("slop").Int(query.slop);
      WriteWords(query.words);
      if (has_prefix) out_.Key("max_expansions").Int(expansions == 0 ? kIntMax : static_cast<std::int64_t>(expansions));
      EndOn(own_boost);
    };
    if (!has_prefix) return write(0, boost);
    WriteExpanding(std::min<std::size_t>(query.prefix_expansions_max, expansions_max_), boost, write);
  }

  void WriteNode(const BoolQuery& query, float boost) {
    const std::size_t should_min =
        query.must.empty() && query.filter.empty() ? std::max(query.should_min, 1U) : query.should_min;
    if (should_min > query.should.size()) return WriteNode(MatchNone{}, boost);
    Begin("bool");
    WriteEach("must", query.must, boost);
    WriteEach("should", query.should, boost);
    WriteEach("filter", query.filter, 0);
    WriteEach("must_not", query.must_not, 0);
    if (query.should_min > 0) out_.Key("minimum_should_match").Int(query.should_min);
    End(1);
  }

  void WriteNode(const DisMaxQuery& query, float boost) {
    Begin("dis_max").Key("tie_breaker").Double(query.tie_breaker);
    WriteEach("queries", query.queries, boost);
    End(1);
  }

  const Mapping& mapping_;
  const std::size_t expansions_max_;  // Of one leaf.
  JsonWriter& out_;
  Status status_;
  std::size_t clauses_ = 0;
  std::size_t expanding_ = 0;
};

}  // namespace

Status WriteQuery(const Query& query, const Mapping& mapping, std::size_t clauses_max, JsonWriter& out) {
  Buffer text;
  JsonWriter first_out(text);
  QueryWriter first(mapping, 1, first_out);
  first.Write(query, 1);
  MANX_TRY(first.status());
  if (first.expanding() == 0) {
    out.Raw(text.view());
    return {};
  }
  // Otherwise hidden terms could decide whether OpenSearch refuses the query for its size.
  const std::size_t room = clauses_max - std::min(clauses_max, first.clauses());
  QueryWriter(mapping, room / first.expanding(), out).Write(query, 1);
  return {};
}

void WriteStored(FieldType type, std::int64_t stored, JsonWriter& out) {
  if (type != FieldType::kFloat && type != FieldType::kDouble) {
    out.Int(stored);
  } else if (const double number = FromSortableBits(stored); std::isfinite(number)) {
    out.Double(number);
  } else {
    out.String(number > 0 ? "Infinity" : "-Infinity");
  }
}

}  // namespace manx::search::opensearch
