// Random documents and queries, and views of them, for tests.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "search/mapping/mapping.h"
#include "search/query/searcher.h"
#include "search/segment/test_documents.h"

namespace manx::search {

enum TestField : FieldId { kFolder, kBody, kTitle, kTag, kYear, kSizes, kFlag, kUnused };

// Containers are named by their numbers.
class TestPermissions final : public Permissions {
 public:
  static constexpr std::uint32_t kNumberEnd = 300;

  void Grant(const std::string& user, const std::vector<std::uint32_t>& containers) {
    Bitmap granted(containers.empty() ? 0 : std::ranges::max(containers) + 1);
    for (const std::uint32_t container : containers) granted.Set(container);
    users_[user] = std::make_shared<const Bitmap>(std::move(granted));
  }

  [[nodiscard]] Result<std::shared_ptr<const Bitmap>> ContainersOf(std::string_view user, Blocking) const override {
    return users_.at(std::string(user));
  }
  [[nodiscard]] std::string_view NameOf(std::uint32_t /*container*/) const override { return {}; }
  [[nodiscard]] std::uint32_t NumberOf(std::string_view container) const override {
    return static_cast<std::uint32_t>(std::stoul(std::string(container)));
  }

 private:
  std::map<std::string, std::shared_ptr<const Bitmap>> users_;
};

enum class Guard { kOpen, kPrivate, kGlobal };

inline std::shared_ptr<const Mapping> MappingOf(Guard guard) {
  const std::string scoring = guard == Guard::kGlobal ? R"(, "scoring": "global")" : "";
  const std::string meta = R"(, "_meta": {"manx": {"container_field": "folder")" + scoring + "}}";
  const std::string properties = R"({"properties": {"folder": {"type": "keyword"}})";
  return Must(Mapping::Create(properties + (guard == Guard::kOpen ? "" : meta) + "}", ""));
}

// `live` has an entry for each document, or none.
inline LiveSegment LiveSegmentOf(std::span<const PlainDocument> documents, const std::vector<bool>& live = {}) {
  const auto size = static_cast<std::uint32_t>(documents.size());
  auto bits = std::make_shared<Bitmap>(Bitmap::Full(size));
  for (DocId doc = 0; doc < live.size(); ++doc) {
    if (!live[doc]) bits->Clear(doc);
  }
  return {SegmentOf(documents), bits->Count() == size ? nullptr : bits, bits->Count()};
}

inline std::shared_ptr<const Snapshot> SnapshotOf(Guard guard, std::vector<LiveSegment> segments) {
  return std::make_shared<const Snapshot>(Snapshot{"docs", MappingOf(guard), std::move(segments)});
}

// Its body has the words of `text`.
inline PlainDocument DocumentOf(std::string_view text, std::uint32_t folder = 0) {
  PlainDocument document{std::string(text), 1, 0, "{}"};
  document.fields[kFolder] = {FieldKind::kKeyword, {{std::to_string(folder), 0}}};
  PlainField& body = document.fields[kBody] = {FieldKind::kText};
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find(' ', start), text.size());
    body.tokens.emplace_back(text.substr(start, end - start), body.norm_length++);
    start = end + 1;
  }
  return document;
}

class CaseMaker {
 public:
  explicit CaseMaker(std::uint64_t seed) : random_(seed), seed_(seed) {}

  std::uint32_t Below(std::size_t end) { return static_cast<std::uint32_t>(random_() % end); }
  bool OneIn(std::uint32_t count) { return Below(count) == 0; }

  std::vector<PlainDocument> Documents(std::size_t count) {
    std::vector<PlainDocument> documents(count);
    for (std::size_t number = 0; number < count; ++number) {
      PlainDocument& document = documents[number] = {std::to_string(number), 1, 0, "{}"};
      // Stretches of the index differ, so that some blocks are better than others.
      drift_ = static_cast<std::uint32_t>(number / 700 % 5);
      if (!OneIn(30)) document.fields[kBody] = Text(OneIn(40) ? 90 : 4 + 3 * drift_);
      if (OneIn(2)) document.fields[kTitle] = Text(4);
      PlainField& folder = document.fields[kFolder] = {FieldKind::kKeyword};
      const std::uint32_t folders = seed_ % 3 == 0 ? Below(3) : 1;
      for (std::uint32_t i = 0; i < folders; ++i) {
        const std::size_t container = seed_ % 2 == 0 ? number / 40 : random_();
        folder.tokens.emplace_back(std::to_string((container + i * 7) % TestPermissions::kNumberEnd), 0);
      }
      if (folders == 0) document.fields.erase(kFolder);
      if (!OneIn(3)) document.fields[kTag] = {FieldKind::kKeyword, {{Word(), 0}, {Word(), 0}}};
      document.fields[kYear] = {.kind = FieldKind::kNumber, .numbers = {Number()}};
      if (OneIn(4)) document.fields[kSizes] = {.kind = FieldKind::kNumber, .numbers = {Number(), Number()}};
      if (!OneIn(5)) document.fields[kFlag] = {.kind = FieldKind::kNumber, .numbers = {OneIn(4), OneIn(9)}};
    }
    drift_ = 0;
    return documents;
  }

  Query AnyQuery(int depth = 2) {
    Query query = depth > 0 && !OneIn(4) ? Compound(depth - 1) : OneIn(3) ? SetLeaf() : ScoredLeaf();
    if (OneIn(5)) query.boost = static_cast<float>(Below(12)) / 4;
    return query;
  }

 private:
  // A few are common and most are rare. Many are within an edit or two of each other.
  std::string Word() {
    static const std::vector<std::string> kLetters{"a", "b", "c", "é", "B", "*"};
    std::string word;
    const std::uint32_t rank = Below(std::size_t{2} << Below(10));
    for (std::uint32_t rest = rank + 1 + (rank > 4 ? drift_ : 0); rest > 0; rest = (rest - 1) / 6) {
      word += kLetters[(rest - 1) % 6];
    }
    return word;
  }

  std::vector<std::string> Words(std::uint32_t count) {
    std::vector<std::string> words(count);
    for (std::string& word : words) word = Word();
    return words;
  }

  std::int64_t Number() { return std::int64_t{Below(100)} - 20; }

  PlainField Text(std::uint32_t length_max) {
    PlainField field{FieldKind::kText};
    std::uint32_t position = 0;
    for (std::uint32_t left = Below(length_max + 1); left > 0; --left) {
      const std::uint32_t step = OneIn(12) ? Below(3) : 1;
      field.norm_length += step > 0 || field.tokens.empty() ? 1 : 0;
      field.tokens.emplace_back(Word(), position += step);
    }
    return field;
  }

  FieldId TextField() { return OneIn(40) ? kUnused : OneIn(4) ? kTitle : kBody; }
  FieldId TermField() { return OneIn(6) ? kTag : TextField(); }
  FieldId NumberField() { return OneIn(2) ? kYear : kSizes; }

  Query SetLeaf() {
    switch (Below(10)) {
      case 0:
        return OneIn(4) ? Query{MatchNone{}} : Query{MatchAll{}};
      case 1:
        return {IdsQuery{{std::to_string(Below(50)), std::to_string(Below(3000)), "absent"}}};
      case 2:
        return {ExistsQuery{Below(kUnused + 1)}};
      case 3:
        return {TermSetQuery{TermField(), Words(Below(6))}};
      case 4:
        return {PrefixQuery{TermField(), OneIn(20) ? "" : Word(), OneIn(3)}};
      case 5: {
        std::string pattern;
        for (const std::string& word : Words(1 + Below(3))) {
          pattern += OneIn(2) ? word : std::vector<std::string>{"*", "?", "\\*", "\\"}[Below(4)];
        }
        return {WildcardQuery{TermField(), pattern, OneIn(3)}};
      }
      case 6:
        return {TermRangeQuery{TermField(), Word(), Word(), !OneIn(4), OneIn(2)}};
      case 7:
        return {NumberSetQuery{NumberField(), {Number(), Number(), Number()}}};
      default: {
        const std::int64_t low = Number() - 10;
        return {NumberRangeQuery{NumberField(), low, low + Below(OneIn(2) ? 4 : 130)}};
      }
    }
  }

  Query Phrase() {
    PhraseQuery phrase{TextField(), {}, OneIn(3) ? 1 + Below(4) : 0, OneIn(4) ? 1 + Below(30) : 0};
    std::uint32_t position = 0;
    for (std::uint32_t left = OneIn(10) ? 1 : 2 + Below(2); left > 0; --left) {
      phrase.words.push_back({position, Words(OneIn(8) ? 2 : 1)});
      position += OneIn(8) ? 2 : 1;
    }
    return {phrase};
  }

  Query ScoredLeaf() {
    if (OneIn(4)) return Phrase();
    if (OneIn(15)) return {BooleanValueQuery{kFlag, OneIn(2)}};
    if (OneIn(12)) return {SynonymQuery{TextField(), Words(2 + Below(2))}};
    if (OneIn(10)) return {FuzzyQuery{TermField(), Word() + Word(), Below(3), Below(5) / 2, 1 + Below(12), OneIn(2)}};
    return {TermQuery{TermField(), Word()}};
  }

  Query Compound(int depth) {
    const auto some = [&](std::uint32_t count) {
      std::vector<Query> queries(count);
      for (Query& query : queries) query = AnyQuery(OneIn(2) ? depth : 0);
      return queries;
    };
    if (OneIn(12)) return {ConstantScoreQuery{std::make_shared<const Query>(AnyQuery(depth))}};
    if (OneIn(5)) return {DisMaxQuery{some(Below(5)), static_cast<float>(Below(4)) / 3}};
    if (OneIn(3)) return {BoolQuery{.should = some(2 + Below(6)), .should_min = OneIn(3) ? Below(4) : 0}};
    return {BoolQuery{some(Below(3)), some(Below(4)), some(Below(4) / 3), some(Below(4) / 3), OneIn(6) ? Below(3) : 0}};
  }

  std::mt19937_64 random_;
  std::uint64_t seed_;
  std::uint32_t drift_ = 0;
};

}  // namespace manx::search
