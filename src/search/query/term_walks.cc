#include "search/query/term_walks.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "search/analysis/unicode.h"

namespace manx::search {
namespace {

constexpr std::uint64_t kSeekSteps = 200;
constexpr std::uint64_t kNextSteps = 20;

char Lower(char byte) { return byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte; }
char Upper(char byte) { return byte >= 'a' && byte <= 'z' ? static_cast<char>(byte - 'a' + 'A') : byte; }

template <typename Visit>
bool WalkPrefix(TermCursor& cursor, std::string_view prefix, Work& work, const Visit& visit) {
  if (!work.Afford(kSeekSteps)) return false;
  bool more = cursor.Seek(prefix) && cursor.term().starts_with(prefix);
  while (more) {
    if (!work.Afford(kNextSteps) || !visit(cursor)) return false;
    more = cursor.Next() && (cursor.shared_bytes() >= prefix.size() || cursor.term().starts_with(prefix));
  }
  return true;
}

// With `ignore_case` it passes more terms than have the prefix: those that start with a spelling of its first bytes.
template <typename Visit>
void WalkSpellings(const TermDictionary& terms, std::string_view prefix, bool ignore_case, Work& work,
                   const Visit& visit) {
  constexpr std::size_t kSpellingsMax = 16;
  TermCursor cursor(terms);
  if (!ignore_case) {
    WalkPrefix(cursor, prefix, work, visit);
    return;
  }
  std::vector<std::string> spellings(1);
  for (const char byte : prefix) {
    if (spellings.size() == kSpellingsMax) break;
    const std::size_t count = spellings.size();
    for (std::size_t i = 0; i < count; ++i) {
      if (Lower(byte) != Upper(byte)) spellings.push_back(spellings[i] + Lower(byte));
      spellings[i] += Upper(byte);
    }
  }
  std::ranges::sort(spellings);
  for (const std::string& spelling : spellings) {
    if (!WalkPrefix(cursor, spelling, work, visit)) return;
  }
}

// The bytes that the next piece of a pattern takes, and the one that it stands for.
struct Literal {
  std::size_t bytes;
  char byte;
};
Literal LiteralAt(std::string_view pattern, std::size_t at) {
  return pattern[at] == '\\' && at + 1 < pattern.size() ? Literal{2, pattern[at + 1]} : Literal{1, pattern[at]};
}

// The edit distances from the starts of a term to those of a wanted word. Only a band around the diagonal can stay
// within two edits. Neighbouring terms share their first rows.
class EditTable {
 public:
  static constexpr std::uint8_t kFar = 3;

  EditTable(std::u32string wanted, bool transpositions) : wanted_(std::move(wanted)), transpositions_(transpositions) {
    Row first{kFar, kFar, kFar, kFar, kFar, kFar, kFar};
    for (std::uint8_t column = 0; column <= std::min<std::size_t>(2, wanted_.size()); ++column) {
      first[kMiddle + column] = column;
    }
    rows_.push_back(first);
  }

  // Makes `character` the term's at `depth`, given those before it. Returns the fewest edits that such a term needs.
  std::uint8_t Put(std::size_t depth, char32_t character) {
    if (depth >= term_.size() || term_[depth] != character) {
      term_.resize(depth);
      term_ += character;
      rows_.resize(depth + 1);
      rows_.push_back(NextRow());
    }
    return std::ranges::min(rows_[depth + 1]);
  }

  // Of the term's first `length` characters from the whole word.
  [[nodiscard]] std::uint8_t Distance(std::size_t length) const {
    if (length > wanted_.size() + 2 || wanted_.size() > length + 2) return kFar;
    return rows_[length][kMiddle + wanted_.size() - length];
  }

  // Where `character` was one edit too many, only one of the word's own nearby can do better: the next such.
  [[nodiscard]] std::optional<char32_t> NextHope(std::size_t depth, char32_t character) const {
    std::optional<char32_t> least;
    for (std::size_t i = std::max<std::size_t>(depth, 3) - 3; i < std::min(depth + 3, wanted_.size()); ++i) {
      if (wanted_[i] > character && (!least || wanted_[i] < *least)) least = wanted_[i];
    }
    return least;
  }

 private:
  static constexpr std::size_t kMiddle = 3;
  using Row = std::array<std::uint8_t, 2 * kMiddle + 1>;  // Its ends stay kFar.

  [[nodiscard]] Row NextRow() const {
    const std::size_t length = term_.size();
    const Row& above = rows_.back();
    Row row;
    row.fill(kFar);
    for (std::size_t cell = 1; cell + 1 < row.size(); ++cell) {
      if (length + cell < kMiddle || length + cell - kMiddle > wanted_.size()) continue;
      const std::size_t column = length + cell - kMiddle;
      int edits = std::min(above[cell + 1], row[cell - 1]) + 1;
      if (column > 0) edits = std::min(edits, above[cell] + (wanted_[column - 1] == term_.back() ? 0 : 1));
      if (transpositions_ && column > 1 && length > 1 && wanted_[column - 2] == term_.back() &&
          wanted_[column - 1] == term_[length - 2]) {
        edits = std::min(edits, rows_[length - 2][cell] + 1);
      }
      row[cell] = static_cast<std::uint8_t>(std::min<int>(edits, kFar));
    }
    return row;
  }

  const std::u32string wanted_;
  const bool transpositions_;
  std::u32string term_;
  std::vector<Row> rows_;
};

}  // namespace

// On a mismatch only the latest star takes one more character, so the steps are at most the product of the lengths.
bool FitsWildcard(const WildcardQuery& query, std::string_view term, std::uint64_t& steps) {
  const std::string_view pattern = query.pattern;
  std::size_t piece = 0;
  std::size_t at = 0;
  std::optional<std::size_t> star_piece;
  std::size_t star_at = 0;
  for (; at < term.size(); steps += 2) {
    if (piece < pattern.size()) {
      if (pattern[piece] == '*') {
        star_piece = ++piece;
        star_at = at;
        continue;
      }
      if (pattern[piece] == '?') {
        ++piece;
        NextCharacter(term, at);
        continue;
      }
      const Literal literal = LiteralAt(pattern, piece);
      if (query.ignore_case ? Lower(literal.byte) == Lower(term[at]) : literal.byte == term[at]) {
        piece += literal.bytes;
        ++at;
        continue;
      }
    }
    if (!star_piece) return false;
    NextCharacter(term, star_at);
    at = star_at;
    piece = *star_piece;
  }
  for (; piece < pattern.size() && pattern[piece] == '*'; ++piece) ++steps;
  return piece == pattern.size();
}

void WalkTerms(const TermDictionary& terms, const TermSetQuery& query, Work& work, const TermVisit& visit) {
  TermCursor cursor(terms);
  for (const std::string& term : query.terms) {
    if (!work.Afford(kSeekSteps) || !cursor.Seek(term)) return;
    if (cursor.term() == term && !visit(cursor)) return;
  }
}

void WalkTerms(const TermDictionary& terms, const PrefixQuery& query, Work& work, const TermVisit& visit) {
  WalkSpellings(terms, query.prefix, query.ignore_case, work, [&](const TermCursor& cursor) {
    const bool fits = !query.ignore_case ||
                      std::ranges::equal(cursor.term().substr(0, query.prefix.size()), query.prefix, {}, Lower, Lower);
    return !fits || visit(cursor);
  });
}

void WalkTerms(const TermDictionary& terms, const WildcardQuery& query, Work& work, const TermVisit& visit) {
  const std::string_view pattern = query.pattern;
  std::string prefix;
  for (std::size_t at = 0; at < pattern.size() && pattern[at] != '*' && pattern[at] != '?';) {
    const Literal literal = LiteralAt(pattern, at);
    prefix += literal.byte;
    at += literal.bytes;
  }
  WalkSpellings(terms, prefix, query.ignore_case, work, [&](const TermCursor& cursor) {
    std::uint64_t steps = 0;
    const bool fits = FitsWildcard(query, cursor.term(), steps);
    work.Add(steps);
    return !fits || visit(cursor);
  });
}

void WalkTerms(const TermDictionary& terms, const TermRangeQuery& query, Work& work, const TermVisit& visit) {
  TermCursor cursor(terms);
  work.Add(kSeekSteps);
  for (bool more = cursor.Seek(query.low); more && work.Afford(kNextSteps); more = cursor.Next()) {
    if (query.has_high && (query.includes_high ? cursor.term() > query.high : cursor.term() >= query.high)) return;
    if (!visit(cursor)) return;
  }
}

void WalkNearTerms(const TermDictionary& terms, const FuzzyQuery& query, Work& work,
                   const std::function<void(const TermCursor& term, float likeness)>& visit) {
  if (!work.Afford(kSeekSteps + 2 * query.term.size())) return;
  std::size_t prefix_bytes = 0;
  std::size_t prefix_length = 0;
  for (; prefix_length < query.prefix_length && prefix_bytes < query.term.size(); ++prefix_length) {
    NextCharacter(query.term, prefix_bytes);
  }
  const std::string_view prefix = std::string_view(query.term).substr(0, prefix_bytes);
  std::u32string rest;
  for (std::size_t at = prefix_bytes; at < query.term.size();) rest += NextCharacter(query.term, at);
  const std::size_t rest_length = rest.size();
  const std::uint32_t edits_max = std::min(query.edits_max, 2U);

  EditTable table(std::move(rest), query.transpositions);
  TermCursor cursor(terms);
  std::string target;
  for (bool more = cursor.Seek(prefix); more && cursor.term().starts_with(prefix) && work.Afford(kSeekSteps);) {
    const std::string_view term = cursor.term();
    std::size_t length = 0;
    target.clear();
    for (std::size_t at = prefix_bytes; at < term.size() && target.empty(); ++length) {
      const std::size_t start = at;
      const char32_t character = NextCharacter(term, at);
      if (table.Put(length, character) <= edits_max) continue;
      target = term.substr(0, start);
      if (const auto hope = table.NextHope(length, character)) {
        AppendCharacter(*hope, target);
      } else {
        target += '\xFF';  // Past every character.
      }
    }
    if (const std::uint32_t edits = table.Distance(length); target.empty() && edits <= edits_max) {
      const auto shorter = static_cast<float>(prefix_length + std::min(length, rest_length));
      visit(cursor, edits == 0 ? 1 : 1 - static_cast<float>(edits) / shorter);
    }
    more = target > term ? cursor.Seek(target) : cursor.Next();
  }
}

}  // namespace manx::search
