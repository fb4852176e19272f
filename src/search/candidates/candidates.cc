// How Candidates are found. candidate_values.cc reads their fields.
#include "search/candidates/candidates.h"

#include <algorithm>
#include <utility>

#include "search/collect/collect.h"
#include "search/dsl/query_parser.h"
#include "search/index/field_usage.h"
#include "search/query/searcher.h"
#include "search/segment/segment.h"
#include "search/segment/source_store.h"

namespace manx::search {

Failure Candidates::In(std::string_view part, const Error& error) {
  return Fail(error.code, "{}: {}", part, Describe(error).reason);
}

Result<Query> Candidates::QueryOf(const CandidateSearch& search, const Mapping& mapping, Blocking blocking) {
  Result<Query> query = Query{MatchAll{}};
  if (!search.query.empty()) query = ParseQueryText(search.query, mapping, search.now, blocking);
  if (!query) return In("query", query.error());
  if (search.filter.empty()) return query;
  Result<Query> filter = ParseQueryText(search.filter, mapping, search.now, blocking);
  if (!filter) return In("filter", filter.error());
  BoolQuery both;
  if (!search.query.empty()) both.must.push_back(std::move(*query));
  both.filter.push_back(std::move(*filter));
  return Query{std::move(both)};
}

Candidates::Candidates(View view, Blocking blocking) : view_(std::move(view)), work_(blocking, kQueryWorkMax) {}

Result<Candidates> Candidates::Find(const View& view, const CandidateSearch& search, Blocking blocking) {
  const Mapping& mapping = *view.snapshot().mapping;
  Candidates found(view, blocking);
  MANX_ASSIGN(found.query_, QueryOf(search, mapping, blocking));
  // The field to sort on may be mapped only by the first document.
  if (std::ranges::all_of(view.segments(), [](const VisibleSegment& part) { return part.visible_count == 0; }))
    return found;

  const Result<Sort> sort = search.query.empty() ? ResolveSort(search.sort, mapping) : Sort();
  if (!sort) return In("sort", sort.error());
  for (const SortKey& key : *sort) {
    if (key.field != nullptr) found.fields_read_.push_back(key.field->id);
  }
  if (sort->size() == 1 && sort->front().kind == SortKey::Kind::kField && !sort->front().is_text()) {
    MANX_TRY(found.FindInOrder(sort->front(), search.count, blocking));
    return found;
  }
  const Target target{view, found.query_, *sort};
  MANX_ASSIGN(const Found hits, Collect({&target, 1}, {.count = search.count, .total_max = 0}, nullptr, blocking));
  found.places_.reserve(hits.hits.size());
  for (const FoundHit& hit : hits.hits) {
    found.places_.push_back({hit.segment, hit.doc});
    if (!search.query.empty()) found.scores_.push_back(hit.score);
  }
  return found;
}

Status Candidates::FindInOrder(const SortKey& key, std::uint32_t count, Blocking blocking) {
  std::vector<VisibleSegment> segments = view_.segments();
  std::vector<Bitmap> matches;
  if (!std::holds_alternative<MatchAll>(query_.node)) {
    matches.reserve(segments.size());
    for (VisibleSegment& part : segments) part = {part.segment, &matches.emplace_back(part.segment->doc_count())};
    MANX_ASSIGN(Searcher searcher, Searcher::Prepare(view_, query_, blocking));
    MANX_TRY(searcher.ForEach(false, [&](std::uint32_t segment, std::span<const DocId> docs, std::span<const float>) {
      for (const DocId doc : docs) matches[segment].Set(doc);
      segments[segment].visible_count += static_cast<std::uint32_t>(docs.size());
      return work_.Afford(2 * docs.size());
    }));
  }
  places_ = FirstByNumber(segments, key, count, work_);
  return work_.Check();
}

Column Candidates::Scores() const {
  Column scores(ValueType::kFloat);
  scores.Reserve(size());
  for (std::size_t row = 0; row < size(); ++row) scores.AppendFloat(scores_.empty() ? 1 : scores_[row]);
  return scores;
}

std::uint64_t Candidates::SourceBytes(std::size_t row) const {
  if (fetched_) return fetched_sources_[row].size();
  return SegmentOf(row).sources().SourceBytes(places_[row].doc);
}

void Candidates::Prefetch(std::size_t row) const { SegmentOf(row).Prefetch(places_[row].doc); }

Status Candidates::AppendSource(std::size_t row, Buffer& out) const {
  if (!fetched_) return SegmentOf(row).AppendSource(places_[row].doc, out);
  out.Append(fetched_sources_[row]);
  return {};
}

void Candidates::CountUses() const {
  FieldUsage* usage = view_.snapshot().usage.get();
  if (usage == nullptr) return;
  usage->AddSearch();
  CountFieldUses(query_, *usage);
  for (auto field = fields_read_.begin(); field != fields_read_.end(); ++field) {
    if (std::find(fields_read_.begin(), field, *field) == field) usage->Add(*field, FieldUse::kSort);
  }
}

}  // namespace manx::search
