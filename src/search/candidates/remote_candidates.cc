// How Candidates are found on OpenSearch. Their values go into a segment in memory, and are read as embedded ones are.
#include <utility>

#include "search/candidates/candidates.h"
#include "search/mapping/document.h"
#include "search/opensearch/remote_catalog.h"
#include "search/opensearch/remote_search.h"
#include "search/segment/builder.h"
#include "search/segment/segment.h"

namespace manx::search {
namespace {

// Of all the candidates' sources.
constexpr std::size_t kFetchedBytesMax = std::size_t{256} << 20;

}  // namespace

Result<Candidates> Candidates::Fetch(opensearch::RemoteCatalog& catalog, const Reader& reader, const IndexPtr& index,
                                     const View& view, const CandidateSearch& search) {
  const Mapping& mapping = *view.snapshot().mapping;
  Candidates found(view, Blocking::kAllowed);
  MANX_ASSIGN(found.query_, QueryOf(search, mapping, Blocking::kAllowed));
  Result<Sort> sort = search.query.empty() ? ResolveSort(search.sort, mapping) : Sort();
  if (!sort) {
    // The field to sort on may be mapped only by the first document.
    const Query all{MatchAll{}};
    const Target target{view, all, {}};
    MANX_ASSIGN(const auto any, RunSearch(catalog, reader, opensearch::Search{{&index, 1}, {&target, 1}, {0, 0}}));
    if (any.documents.total > 0) return In("sort", sort.error());
    return found;
  }
  // Ties come in the order of indexing.
  if (search.query.empty() && sort->empty()) sort->push_back({.kind = SortKey::Kind::kDoc});

  SegmentBuilder builder;
  Document values;
  std::size_t bytes = 0;
  const opensearch::PageVisit add = [&](opensearch::Answer page) -> Result<bool> {
    found.times_ += page.times;
    bytes += page.documents.text->size();
    if (bytes > kFetchedBytesMax) {
      return Fail(ErrorCode::kTooLarge, "the candidates' sources take over {} bytes; lower candidates",
                  kFetchedBytesMax);
    }
    for (const FetchedHit& hit : page.documents.hits) {
      if (found.size() == search.count) break;
      MANX_TRY(ParseOldValues(mapping, hit.source, values));
      found.places_.push_back({0, builder.Add({.id = hit.id, .source = "{}"}, values)});
      found.fetched_sources_.push_back(hit.source);
      if (!search.query.empty()) found.scores_.push_back(hit.score);
    }
    found.replies_.push_back(std::move(page.documents.text));
    return found.size() < search.count;
  };
  const Target target{view, found.query_, *sort};
  if (search.count > index->settings()->max_result_window) {
    MANX_TRY(opensearch::Scan(catalog, reader, index, target, search.count, add));
  } else {
    MANX_TRY(
        RunSearch(catalog, reader, opensearch::Search{{&index, 1}, {&target, 1}, {search.count, 0}}).and_then(add));
  }
  if (found.size() == 0) return found;
  MANX_ASSIGN(found.fetched_, Segment::FromBytes(builder.ToBytes()));
  return found;
}

}  // namespace manx::search
