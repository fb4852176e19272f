#include "search/query/statistics.h"

#include <array>
#include <set>
#include <tuple>

#include "search/query/sight.h"
#include "search/query/term_walks.h"
#include "search/segment/posting_cursor.h"

namespace manx::search {
namespace {

constexpr std::uint64_t kLookupSteps = 300;

}  // namespace

const FieldStatistics& Statistics::OfField(FieldId field) {
  for (const auto& known : fields_) {
    if (known->id == field) return *known;
  }
  std::uint64_t docs = 0;
  std::uint64_t tokens = 0;
  for (const VisibleSegment& part : view_.segments()) {
    const SegmentField* content = part.segment->Field(field);
    if (content == nullptr) continue;
    const SegmentField::Totals totals = part.counted ? part.counted->TotalsOf(*content, work_) : content->totals();
    docs += totals.doc_count;
    tokens += totals.token_count;
  }
  return *fields_.emplace_back(std::make_unique<FieldStatistics>(field, docs, LengthFactorsOf(docs, tokens)));
}

FoundTerm Statistics::Find(FieldId field, std::string_view term, bool counts) {
  FoundTerm found{std::vector<TermSite>(view_.segments().size())};
  for (std::size_t number = 0; number < found.sites.size(); ++number) {
    const VisibleSegment& part = view_.segments()[number];
    const SegmentField* content = part.segment->Field(field);
    if (content == nullptr || (part.counted && part.counted->count() == 0) || !work_.Afford(kLookupSteps)) continue;
    const std::optional<TermInfo> info = content->terms().Find(term);
    if (!info) continue;
    TermSite site{*info};
    if (counts) {
      const std::uint32_t count = part.counted ? part.counted->CountOf(*content, *info, work_) : info->doc_count;
      found.doc_count += count;
      if (count == 0) continue;
      if (part.counted && &part.counted->docs() == part.visible) site.visible_count = count;
    }
    found.sites[number] = site;
  }
  return found;
}

// Lucene keeps a boolean as a term, once for each distinct value of a document.
float Statistics::ScoreOfBoolean(const BooleanValueQuery& query, float boost) {
  std::array<std::uint64_t, 2> with{};
  for (const VisibleSegment& part : view_.segments()) {
    const SegmentField* content = part.segment->Field(query.field);
    if (content == nullptr || !work_.Afford(content->totals().token_count)) continue;
    for (const int value : {0, 1}) {
      Bitmap docs(part.segment->doc_count());
      content->column().MarkRange(value, value, docs);
      with[value] += CountShared(docs.words(), (part.counted ? part.counted->docs() : docs).words().data());
    }
  }
  const std::uint64_t docs = OfField(query.field).doc_count;
  const LengthFactors factors = LengthFactorsOf(docs, with[0] + with[1]);
  return Bm25{boost * Idf(with[query.value ? 1 : 0], docs), &factors}.Score(1, kNormOfOneToken);
}

bool Statistics::IsOffered(const VisibleSegment& part, const SegmentField& field, const TermInfo& term) {
  // On an open index the terms of deleted documents count until a merge, as in Lucene.
  if (part.visible == nullptr || (!view_.restricted() && part.counted == nullptr)) return true;
  if (part.visible_count == 0) return false;
  if (term.doc_count <= kPostingBlockSize) {
    work_.Add(20 + term.doc_count);
    return CountTermWithin(field, term, *part.visible) > 0;
  }
  PostingCursor cursor(field, term);
  for (DocId doc = cursor.Advance(0); doc != kNoMoreDocs && work_.Afford(20);) {
    const DocId visible = part.visible->Next(doc);
    if (visible == doc) return true;
    doc = cursor.Advance(visible);
  }
  return false;
}

void Statistics::ExpandPrefix(FieldId field, const std::string& prefix, std::uint32_t count_max,
                              std::vector<std::string>& terms) {
  if (terms.size() >= count_max) return;
  const std::size_t room = count_max - terms.size();
  const std::set<std::string, std::less<>> earlier(terms.begin(), terms.end());
  std::set<std::string, std::less<>> first;
  for (const VisibleSegment& part : view_.segments()) {
    const SegmentField* content = part.segment->Field(field);
    if (content == nullptr) continue;
    WalkTerms(content->terms(), PrefixQuery{field, prefix}, work_, [&](const TermCursor& cursor) {
      const std::string_view term = cursor.term();
      if (first.size() == room && term >= *first.rbegin()) return false;
      work_.Add(100);
      if (first.contains(term) || earlier.contains(term) || !IsOffered(part, *content, cursor.info())) return true;
      first.emplace(term);
      if (first.size() > room) first.erase(std::prev(first.end()));
      return true;
    });
  }
  terms.insert(terms.end(), first.begin(), first.end());
}

std::vector<NearTerm> Statistics::ExpandFuzzy(const FuzzyQuery& query) {
  const auto better = [](const NearTerm& a, const NearTerm& b) {
    return std::tie(b.likeness, a.term) < std::tie(a.likeness, b.term);
  };
  std::set<NearTerm, decltype(better)> best;
  for (const VisibleSegment& part : view_.segments()) {
    const SegmentField* content = part.segment->Field(query.field);
    if (content == nullptr) continue;
    WalkNearTerms(content->terms(), query, work_, [&](const TermCursor& cursor, float likeness) {
      if (!IsOffered(part, *content, cursor.info())) return;
      best.insert({std::string(cursor.term()), likeness});
      if (best.size() > query.expansions_max) best.erase(std::prev(best.end()));
    });
  }
  return {best.begin(), best.end()};
}

}  // namespace manx::search
