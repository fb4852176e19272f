#include "feeds/page.h"

#include <chrono>
#include <utility>

#include "base/text.h"
#include "experiments/api/sdk_context.h"
#include "rank/ranker.h"
#include "search/opensearch/remote_catalog.h"
#include "search/opensearch/remote_index.h"

namespace manx::feeds {
namespace {

constexpr Duration kLoopWorkMax = std::chrono::milliseconds(1);
constexpr std::size_t kLoopInputsMax = 2500;

Result<search::Candidates> FindCandidates(const Order& order, const Sources& sources, Time now,
                                          const Page::EndStage& end_stage, Blocking blocking) {
  using Kind = search::Caller::Kind;
  const Feed& feed = *order.feed;
  search::opensearch::RemoteCatalog* remote = sources.indexes.remote();
  const search::Caller caller{order.by_end_user ? Kind::kEndUser : Kind::kUser, order.user};
  const search::CandidateSearch wanted{order.query, feed.filter, feed.sort, feed.candidates, now};
  return search::opensearch::WithCurrent(sources.indexes, [&]() -> Result<search::Candidates> {
    MANX_ASSIGN(const search::IndexPtr index, sources.indexes.FindOne(feed.index));
    if (remote != nullptr) MANX_TRY(search::opensearch::CheckWhole(*index));
    MANX_ASSIGN(const search::View view, sources.views.Make(index->snapshot(), caller, blocking));
    end_stage("permissions");
    if (remote == nullptr) return search::Candidates::Find(view, wanted, blocking);
    return search::Candidates::Fetch(*remote, {caller, sources.views, sources.views.permissions()}, index, view,
                                     wanted);
  });
}

// Only the columns that the ranker reads.
Result<rank::Query> QueryFor(const rank::Ranker& ranker, const Order& order, const Config& config,
                             search::Candidates& candidates) {
  rank::Query query{.context = order.context, .searched = rank::Query::Searched{candidates.size()}};
  for (const Feed::Key& key : order.feed->keys) {
    if (!ranker.UsesCandidate(key.name)) continue;
    MANX_ASSIGN(const auto source, candidates.SourceNamed(key.field));
    Column values(ValueType::kString);
    if (source) {
      MANX_ASSIGN(values, candidates.Values(*source, config.IsIntKey(key.name)));
    }
    while (values.size() < candidates.size()) values.AppendNull();
    query.candidates.push_back({key.name, std::move(values)});
  }
  for (const std::string_view name : ranker.ValueNames(rank::Origin::Kind::kFeed)) {
    constexpr std::string_view kDocument = "doc.";
    if (!name.starts_with(kDocument)) {
      query.searched->values.push_back({std::string(name), candidates.Scores()});
      continue;
    }
    MANX_ASSIGN(const auto source, candidates.SourceNamed(name.substr(kDocument.size())));
    if (!source) continue;
    MANX_ASSIGN(Column values, candidates.Values(*source, false));
    query.searched->values.push_back({std::string(name), std::move(values)});
  }
  return query;
}

}  // namespace

Result<Page> Page::Make(const Order& order, const Serving& serving, const Sources& sources, bool wants_inputs, Time now,
                        const EndStage& end_stage, Blocking blocking) {
  if (blocking == Blocking::kNever && sources.indexes.remote() != nullptr)
    return Fail(ErrorCode::kWouldBlock, "asks OpenSearch");
  MANX_ASSIGN(RankerChoice choice, RankerChoice::Make(order, *serving.ranking.rankers, sources.flags, blocking));
  end_stage("flag");
  Result<search::Candidates> candidates = FindCandidates(order, sources, now, end_stage, blocking);
  if (!candidates) return search::Plainly(candidates.error());
  Page page{std::move(choice), std::move(*candidates)};
  if (!page.choice.fallback_cause.empty()) page.warnings.push_back(page.choice.fallback_cause);
  const rank::Ranker& ranker = *page.choice.ranker;
  MANX_ASSIGN(const rank::Query query, QueryFor(ranker, order, *serving.config, page.candidates));
  end_stage("search");

  const std::size_t input_count = wants_inputs ? std::min(order.top, query.size()) * ranker.shown_count() : 0;
  if (const std::size_t most = sources.flags.limits.cells_max; input_count > most)
    return Fail(ErrorCode::kTooLarge, "the items' inputs would pass the limit of {} values; lower top", most);
  if (blocking == Blocking::kNever && (input_count > kLoopInputsMax || ranker.EstimateWork(query) > kLoopWorkMax))
    return Fail(ErrorCode::kWouldBlock, "the ranking takes long");
  MANX_ASSIGN(const rank::Batch batch, ranker.Read(query, *serving.ranking.features, now, blocking));
  for (const std::string& key : batch.lacking_keys())
    page.warnings.push_back(
        fmt::format("some documents have no value that fits the key {}, so its views give them null", Quote(key)));
  end_stage("lookup");
  MANX_ASSIGN(const std::vector<double> scores, ranker.Score(batch));
  end_stage("score");
  MANX_ASSIGN(page.selection, Selection::Make(order, serving, page.candidates, scores, now, blocking));
  for (const std::string& field : page.selection.unmapped_caps)
    page.warnings.push_back(fmt::format("max_per has no effect on {}, which the index does not map", Quote(field)));
  if (wants_inputs) {
    MANX_ASSIGN(page.inputs, ranker.Explain(batch, page.selection.items));
  }
  end_stage("select");
  return page;
}

}  // namespace manx::feeds
