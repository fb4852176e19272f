#include "search/dsl/analyzed.h"

#include <utility>
#include <vector>

#include "base/text.h"
#include "search/dsl/query_parser.h"

namespace manx::search::dsl {
namespace {

// The tokens at the front of `tokens` that share a position.
std::span<const Token> TakeWord(std::span<const Token>& tokens) {
  std::size_t count = 1;
  while (count < tokens.size() && tokens[count].position == tokens.front().position) ++count;
  return std::exchange(tokens, tokens.subspan(count)).first(count);
}

std::vector<std::string> TermsOf(const TokenList& list, std::span<const Token> word) {
  std::vector<std::string> terms;
  terms.reserve(word.size());
  for (const Token& token : word) terms.emplace_back(list.term(token));
  return terms;
}

Result<Query> OneTerm(const Compiler& compiler, const Field& field, std::string_view term, const TextOptions& options,
                      bool is_prefix) {
  if (is_prefix && field.kind() != FieldKind::kNumber) return StartsWithQuery(field, term);
  return options.fuzzy.fuzziness ? NearQuery(field, term, options.fuzzy) : ValueQuery(compiler, field, term);
}

Result<Query> Words(const Compiler& compiler, const Field& field, const TokenList& list, bool ends_in_prefix,
                    const TextOptions& options) {
  BoolQuery words;
  std::vector<Query>& clauses = options.needs_all ? words.must : words.should;
  for (std::span<const Token> rest = list.tokens; !rest.empty();) {
    const std::span<const Token> word = TakeWord(rest);
    Query query;
    if (word.size() == 1) {
      MANX_ASSIGN(query, OneTerm(compiler, field, list.term(word.front()), options, ends_in_prefix && rest.empty()));
    } else if (field.type == FieldType::kText) {
      query.node = SynonymQuery{field.id, TermsOf(list, word)};
    } else {
      query.node = TermSetQuery{field.id, TermsOf(list, word)};
    }
    if (clauses.empty() && rest.empty()) return query;
    clauses.reserve(list.tokens.size());
    clauses.push_back(std::move(query));
  }
  return Query{std::move(words)};
}

Result<Query> Phrase(const Field& field, const TokenList& list, const TextOptions& options) {
  if (field.type != FieldType::kText) {
    return Refuse(kSearchPhase, "field [{}] was indexed without position data; cannot run a phrase query", field.name);
  }
  PhraseQuery phrase{field.id, {}, options.slop};
  if (options.kind == TextKind::kPhrasePrefix) phrase.prefix_expansions_max = options.fuzzy.expansions_max;
  phrase.words.reserve(list.tokens.size());
  for (std::span<const Token> rest = list.tokens; !rest.empty();) {
    const std::span<const Token> word = TakeWord(rest);
    phrase.words.push_back({word.front().position - list.tokens.front().position, TermsOf(list, word)});
  }
  return Query{std::move(phrase)};
}

Result<std::optional<Query>> StrictQuery(Compiler& compiler, const Field& field, std::string_view text,
                                         const TextOptions& options) {
  if (options.kind == TextKind::kPhrasePrefix && field.type != FieldType::kText) {
    return Refuse(kSearchPhase, "Can only use phrase prefix queries on text fields - not on [{}] which is of type [{}]",
                  field.name, NameOf(field.type));
  }
  const bool has_prefix = options.kind == TextKind::kWordsPrefix;
  if (field.kind() == FieldKind::kNumber || (field.kind() == FieldKind::kKeyword && !options.analyzer)) {
    MANX_TRY(compiler.AddClauses(1));
    return OneTerm(compiler, field, text, options, has_prefix);
  }

  // A long text gets a list of its own, so that the thread does not keep its memory.
  thread_local TokenList kept;
  TokenList own;
  TokenList& list = text.size() <= 4096 ? kept : own;
  (options.analyzer ? options.analyzer : field.search_analyzer)->Analyze(text, list);
  if (list.tokens.empty()) return std::nullopt;
  MANX_TRY(compiler.AddClauses(list.tokens.size()));

  const bool one_word = list.tokens.front().position == list.tokens.back().position;
  if (options.kind == TextKind::kPhrasePrefix || (options.kind == TextKind::kPhrase && !one_word)) {
    return Phrase(field, list, options);
  }
  // A word that something follows, if only a space, is complete.
  return Words(compiler, field, list, has_prefix && list.tokens.back().end == text.size(), options);
}

}  // namespace

Result<bool> NeedsAll(Json value, std::string_view name) {
  MANX_ASSIGN(const std::string text, TextOf(value, name));
  if (EqualsIgnoringCase(text, "and")) return true;
  if (EqualsIgnoringCase(text, "or")) return false;
  return Refuse(kIllegalArgument, "[{}] must be [and] or [or], found [{:.100}]", name, text);
}

Result<std::shared_ptr<const Analyzer>> AnalyzerOf(const Compiler& compiler, Json value) {
  MANX_ASSIGN(const std::string name, TextOf(value, "analyzer"));
  auto analyzer = compiler.mapping.analyzers().Find(name);
  if (!analyzer) return Refuse(kSearchPhase, "analyzer [{:.100}] not found", name);
  return analyzer;
}

Result<std::optional<Query>> TextQuery(Compiler& compiler, const Field& field, std::string_view text,
                                       const TextOptions& options) {
  auto query = StrictQuery(compiler, field, text, options);
  if (!query && options.lenient && compiler.clauses <= kClausesMax) return Query{MatchNone{}};
  if (!query) return query;
  if (*query) {
    MANX_TRY(RequireShould(**query, options.minimum_should_match));
  } else if (options.empty_matches_all) {
    return Query{MatchAll{}};
  }
  return query;
}

Result<std::optional<Query>> TextQuery(Compiler& compiler, std::span<const WeightedField> fields, std::string_view text,
                                       const TextOptions& options, float tie_breaker) {
  if (compiler.blocking == Blocking::kNever && fields.size() * text.size() > 20'000) {
    return Fail(ErrorCode::kWouldBlock, "there is much text to analyse");
  }
  std::vector<Query> queries;
  bool has_tokens = fields.empty();
  for (const auto& [field, boost] : fields) {
    MANX_ASSIGN(std::optional<Query> query, TextQuery(compiler, *field, text, options));
    if (!query) continue;
    has_tokens = true;
    if (!std::holds_alternative<MatchNone>(query->node)) queries.push_back(Boosted(std::move(*query), boost));
  }
  if (!has_tokens) return std::nullopt;
  return BestOf(std::move(queries), tie_breaker);
}

}  // namespace manx::search::dsl
