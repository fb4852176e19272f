#include "search/highlight/matcher.h"

#include <algorithm>
#include <type_traits>

#include "base/text.h"
#include "search/analysis/unicode.h"
#include "search/query/term_walks.h"

namespace manx::search {
namespace {

using Pattern = std::function<bool(std::string_view)>;

// Rough, and on the high side.
constexpr std::size_t kComparisonNanos = 3;
constexpr std::size_t kPatternNanos = 200;

bool SameText(std::string_view a, std::string_view b, bool ignore_case) {
  return ignore_case ? EqualsIgnoringCase(a, b) : a == b;
}

std::u32string Characters(std::string_view text) {
  std::u32string characters;
  for (std::size_t at = 0; at < text.size();) characters += NextCharacter(text, at);
  return characters;
}

// There are at most two edits, so trying each at the first difference is quick.
bool WithinEdits(std::u32string_view a, std::u32string_view b, std::uint32_t edits, bool transpositions) {
  const auto same = static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
  a.remove_prefix(same);
  b.remove_prefix(same);
  if (a.empty() || b.empty()) return a.size() + b.size() <= edits;
  if (edits == 0) return false;
  const auto after = [&](std::size_t from_a, std::size_t from_b) {
    return WithinEdits(a.substr(from_a), b.substr(from_b), edits - 1, transpositions);
  };
  const bool swapped = transpositions && a.size() > 1 && b.size() > 1 && a[0] == b[1] && a[1] == b[0];
  return after(1, 1) || after(1, 0) || after(0, 1) || (swapped && after(2, 2));
}

Pattern PatternOf(const PrefixQuery& query) {
  return [query](std::string_view term) {
    return SameText(term.substr(0, query.prefix.size()), query.prefix, query.ignore_case);
  };
}

Pattern PatternOf(const WildcardQuery& query) {
  return [query](std::string_view term) {
    std::uint64_t steps = 0;
    return FitsWildcard(query, term, steps);
  };
}

Pattern PatternOf(const TermRangeQuery& query) {
  return [query](std::string_view term) {
    return term >= query.low && (!query.has_high || term < query.high || (query.includes_high && term == query.high));
  };
}

Pattern PatternOf(const TermSetQuery& query) {
  std::vector<std::string> sorted = query.terms;
  std::ranges::sort(sorted);
  return [sorted = std::move(sorted)](std::string_view term) {
    return std::binary_search(sorted.begin(), sorted.end(), term);
  };
}

Pattern PatternOf(const FuzzyQuery& query) {
  return [query, wanted = Characters(query.term)](std::string_view term) {
    if (term.size() + query.edits_max < wanted.size()) return false;
    const std::u32string found = Characters(term);
    const std::size_t fixed = std::min<std::size_t>(query.prefix_length, wanted.size());
    return found.starts_with(std::u32string_view(wanted).substr(0, fixed)) &&
           WithinEdits(std::u32string_view(wanted).substr(fixed), std::u32string_view(found).substr(fixed),
                       query.edits_max, query.transpositions);
  };
}

// The places of one word of a phrase, and how far they have been gone through.
struct Places {
  std::vector<std::uint32_t> indexes;
  std::size_t next = 0;

  [[nodiscard]] bool done() const { return next == indexes.size(); }
  [[nodiscard]] std::uint32_t index() const { return indexes[next]; }
};

// Lucene highlights a phrase as a looser query than the one that it runs: the words with at most `slop`, and the gaps
// of stop words, between them; in any order unless `slop` is 0.
void MarkPhrase(const PhraseQuery& phrase, std::span<const PlacedTerm> terms, std::vector<bool>& marked) {
  std::vector<Places> words(phrase.words.size());
  for (std::size_t w = 0; w < words.size(); ++w) {
    const bool prefix = phrase.prefix_expansions_max > 0 && w + 1 == words.size();
    for (std::uint32_t i = 0; i < terms.size(); ++i) {
      const auto fits = [&](const std::string& wanted) {
        return prefix ? terms[i].term.starts_with(wanted) : terms[i].term == wanted;
      };
      if (std::ranges::any_of(phrase.words[w].terms, fits)) words[w].indexes.push_back(i);
    }
    if (words[w].done()) return;
  }
  const std::uint64_t width_max =
      std::uint64_t{phrase.slop} + phrase.words.back().position - phrase.words.front().position;
  const auto position = [&](const Places& word) { return terms[word.index()].position; };
  for (;;) {
    for (std::size_t w = 1; phrase.slop == 0 && w < words.size(); ++w) {
      while (!words[w].done() && position(words[w]) <= position(words[w - 1])) ++words[w].next;
      if (words[w].done()) return;
    }
    const auto [first, last] = std::ranges::minmax_element(words, {}, position);
    if (position(*last) - position(*first) <= width_max) {
      for (const Places& word : words) marked[word.index()] = true;
    }
    ++first->next;
    if (first->done()) return;
  }
}

}  // namespace

Matcher::Matcher(const Query& query, std::optional<FieldId> field) : field_(field) { Collect(query); }

void Matcher::Collect(const Query& query) {
  const auto add_term = [this](const std::string& term) {
    terms_.emplace(term, static_cast<std::uint32_t>(terms_.size()));
  };
  std::visit(
      [&]<typename Node>(const Node& node) {
        if constexpr (requires { node.field; }) {
          if (field_ && node.field != *field_) return;
        }
        if constexpr (std::is_same_v<Node, BoolQuery>) {
          for (const auto* clauses : {&node.must, &node.should, &node.filter}) {
            for (const Query& clause : *clauses) Collect(clause);
          }
        } else if constexpr (std::is_same_v<Node, DisMaxQuery>) {
          for (const Query& clause : node.queries) Collect(clause);
        } else if constexpr (std::is_same_v<Node, ConstantScoreQuery>) {
          Collect(*node.filter);
        } else if constexpr (std::is_same_v<Node, TermQuery>) {
          add_term(node.term);
        } else if constexpr (std::is_same_v<Node, SynonymQuery>) {
          std::ranges::for_each(node.terms, add_term);
        } else if constexpr (std::is_same_v<Node, PhraseQuery>) {
          if (!node.words.empty()) phrases_.push_back(node);
          for (const auto& word : node.words)
            nanos_per_term_ += kComparisonNanos * (word.terms.size() + node.words.size());
        } else if constexpr (requires { PatternOf(node); }) {
          if constexpr (std::is_same_v<Node, TermSetQuery>) {
            if (node.terms.size() == 1) return add_term(node.terms.front());
          }
          patterns_.push_back(PatternOf(node));
          nanos_per_term_ += kPatternNanos;
        }
      },
      query.node);
}

std::vector<TermMatch> Matcher::Find(std::span<const PlacedTerm> terms) const {
  std::vector<bool> in_phrase(terms.size());
  for (const PhraseQuery& phrase : phrases_) MarkPhrase(phrase, terms, in_phrase);
  std::map<std::string_view, std::uint32_t> phrase_groups;
  std::vector<TermMatch> matches;
  for (std::uint32_t i = 0; i < terms.size(); ++i) {
    const std::string_view term = terms[i].term;
    if (const auto found = terms_.find(term); found != terms_.end()) {
      matches.push_back({i, found->second});
    } else if (in_phrase[i]) {
      const auto group = static_cast<std::uint32_t>(terms_.size() + patterns_.size() + phrase_groups.size());
      matches.push_back({i, phrase_groups.emplace(term, group).first->second});
    }
    for (std::size_t p = 0; p < patterns_.size(); ++p) {
      if (patterns_[p](term)) matches.push_back({i, static_cast<std::uint32_t>(terms_.size() + p)});
    }
  }
  return matches;
}

}  // namespace manx::search
