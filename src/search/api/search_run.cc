#include "search/api/search_run.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <string>
#include <utility>

#include "base/json_reader.h"
#include "base/logging.h"
#include "base/text.h"
#include "search/collect/aggregator.h"
#include "search/fault.h"
#include "search/index/field_usage.h"
#include "search/opensearch/remote_catalog.h"
#include "search/opensearch/remote_index.h"
#include "search/query/searcher.h"

namespace manx::search {
namespace {

constexpr std::uint64_t kDefaultTotalMax = 10'000;
// Each index has its own half millisecond of work, so only a few may share an event loop's turn.
constexpr std::size_t kInlineIndexesMax = 2;
constexpr std::size_t kLoggedIndexesMax = 10;
// About what a hit with a short source takes.
constexpr std::size_t kHitBytes = 512;

using Uses = std::vector<std::pair<FieldId, FieldUse>>;

void AddUses(std::span<const Aggregation> aggregations, std::size_t target, Uses& uses) {
  for (const Aggregation& aggregation : aggregations) {
    if (const Field* field = aggregation.fields[target]) uses.emplace_back(field->id, FieldUse::kAggregation);
    AddUses(aggregation.children, target, uses);
  }
}

double Millis(std::chrono::nanoseconds length) { return std::chrono::duration<double, std::milli>(length).count(); }

Status CheckWindow(const SearchOptions& options, const Index& index) {
  const std::uint64_t window = std::uint64_t{options.from} + options.size;
  const std::uint32_t window_max = index.settings()->max_result_window;
  if (window <= window_max) return {};
  return Refuse(kSearchPhase,
                "Result window is too large: from + size must be at most [{}] but was [{}]. Page with search_after or "
                "a scroll, or raise [index.max_result_window]",
                window_max, window);
}

void WriteTotal(const SearchOptions& options, const Found& found, JsonWriter& out) {
  const auto total = static_cast<std::int64_t>(found.total);
  if (options.total_as_number) {
    out.Key("total").Int(options.shows_total ? total : -1);
  } else if (options.shows_total) {
    out.Key("total").BeginObject().Key("value").Int(total);
    out.Raw(found.more_than_total ? R"("relation":"gte")" : R"("relation":"eq")").EndObject();
  }
}

}  // namespace

SearchRun::Shared::Shared(const ApiContext& context)
    : api(context),
      slow(context.metrics.GetCounter("manx_search_slow_total", "Searches that took over search.slow_query.")) {
  for (std::size_t phase = 0; phase < phases.size(); ++phase) {
    phases[phase] = &context.metrics.GetHistogram("manx_search_phase_seconds", "The time of each phase of a search.",
                                                  {{"phase", std::string(kPhaseNames[phase])}});
  }
}

template <typename T>
Result<T> SearchRun::Timed(Phase phase, Result<T> result) {
  watch_.End(phase);
  if (!result && result.error().code != ErrorCode::kWouldBlock) Record("failed search");
  return result;
}

Status SearchRun::Open(std::string_view indexes, const ResolveOptions& options) {
  Catalog& catalog = shared_.api.catalog;
  // No token tells of an index that another node has made since.
  if (catalog.remote() != nullptr && (options.ignore_unavailable || indexes.empty() || indexes == "_all" ||
                                      indexes.find('*') != std::string_view::npos)) {
    MANX_TRY(catalog.Sync());
  }
  MANX_ASSIGN(std::vector<IndexPtr> resolved, catalog.Resolve(indexes, options));
  return Open(std::move(resolved));
}

Status SearchRun::Open(std::vector<IndexPtr> indexes) {
  indexes_ = std::move(indexes);
  if (blocking_ == Blocking::kNever && indexes_.size() > kInlineIndexesMax) {
    return Fail(ErrorCode::kWouldBlock, "there are many indexes to search");
  }
  std::vector<std::shared_ptr<const Snapshot>> snapshots;
  snapshots.reserve(indexes_.size());
  for (const IndexPtr& index : indexes_) {
    // The stand-in for an unreadable definition is not protected.
    if (shared_.api.catalog.remote() != nullptr) MANX_TRY(opensearch::CheckWhole(*index));
    snapshots.push_back(index->snapshot());
  }
  return Open(std::move(snapshots));
}

Status SearchRun::Open(std::vector<std::shared_ptr<const Snapshot>> snapshots) {
  snapshots_ = std::move(snapshots);
  return Timed(Phase::kPermissions, MakeViews());
}

Status SearchRun::MakeViews() {
  views_.reserve(snapshots_.size());
  for (const auto& snapshot : snapshots_) {
    MANX_ASSIGN(View view, shared_.api.views.Make(snapshot, caller_, blocking_));
    // Writing out the user's containers counts as time for permissions.
    if (opensearch::RemoteCatalog* remote = shared_.api.catalog.remote(); remote != nullptr && view.restricted()) {
      remote->lists().Of(view.containers(), shared_.api.permissions);
    }
    views_.push_back(std::move(view));
  }
  return {};
}

Result<SearchPlan> SearchRun::Plan(const Buffer& body, SearchSource source, std::optional<Time> now) {
  return Timed(Phase::kParse, Parse(body, std::move(source), now ? *now : shared_.api.clock.Now()));
}

Result<SearchPlan> SearchRun::Parse(const Buffer& body, SearchSource source, Time now) const {
  Json root;
  if (!Trim(body.view()).empty()) {
    MANX_ASSIGN(root, ParseBody(body, shared_.api.limits));
    source.body = &root;
  }
  MANX_ASSIGN(SearchPlan plan, ParseSearch(source, views_, now, blocking_));
  if (source.only_query) return plan;
  for (const IndexPtr& index : indexes_) MANX_TRY(CheckWindow(plan.options, *index));
  return plan;
}

std::vector<Target> SearchRun::TargetsOf(const SearchPlan& plan, const Page& page) const {
  std::vector<Target> targets;
  targets.reserve(views_.size());
  for (std::size_t index = 0; index < views_.size(); ++index) {
    targets.push_back({views_[index], plan.indexes[index].query, plan.indexes[index].sort,
                       page.listed.empty() ? nullptr : &page.listed[index]});
  }
  return targets;
}

Result<Found> SearchRun::CollectHere(std::span<const Target> targets, const Selection& selection, std::uint32_t from,
                                     std::span<const Aggregation> plans, Buffer& aggregations) const {
  std::optional<Aggregator> aggregator;
  if (!plans.empty()) aggregator.emplace(plans, targets, blocking_);
  MANX_ASSIGN(Found found, Collect(targets, selection, aggregator ? &*aggregator : nullptr, blocking_));
  if (aggregator) {
    JsonWriter json(aggregations);
    MANX_TRY(aggregator->Write(json));
  }
  found.hits.erase(found.hits.begin(), found.hits.begin() + std::min<std::ptrdiff_t>(from, std::ssize(found.hits)));
  return found;
}

Result<Found> SearchRun::CollectRemotely(const opensearch::Search& search, Buffer& aggregations) {
  const ApiContext& api = shared_.api;
  MANX_ASSIGN(opensearch::Answer answer,
              RunSearch(*api.catalog.remote(), {caller_, api.views, api.permissions}, search));
  fetched_ = std::move(answer.documents);
  aggregations = std::move(answer.aggregations);
  times_ = answer.times;
  const std::uint64_t total_max = search.selection.total_max;
  return Found{{}, std::min(fetched_.total, total_max), fetched_.total > total_max, fetched_.score_max};
}

Result<Found> SearchRun::Search(const SearchPlan& plan, const Page& page, Buffer& out) {
  const SearchOptions& options = plan.options;
  const std::vector<Target> targets = TargetsOf(plan, page);
  const std::uint64_t total_max = options.total_max.value_or(options.total_as_number ? kEveryMatch : kDefaultTotalMax);
  const Selection selection{options.size == 0 ? 0 : options.from + options.size, page.total ? 0 : total_max,
                            options.score_min, options.keeps_scores, plan.after};
  const auto plans = page.is_first ? std::span(plan.aggregations) : std::span<const Aggregation>();
  Buffer aggregations;
  const auto collect = [&] {
    if (!is_remote()) return CollectHere(targets, selection, options.from, plans, aggregations);
    const HitOptions& hits = options.hits;
    const bool highlights =
        std::ranges::any_of(plan.indexes, [](const auto& each) { return !each.highlights.empty(); });
    return CollectRemotely({indexes_, targets, selection, options.from, plans, hits.source.wanted || highlights,
                            hits.version || hits.seq_no, page.position},
                           aggregations);
  };
  MANX_ASSIGN(Found found, Timed(Phase::kQuery, collect()));
  visited_ = found.visited;
  if (page.total) {
    found.total = *page.total;
    found.more_than_total = false;
  }

  out.Prepare((found.hits.size() + fetched_.hits.size() + 1) * kHitBytes);
  JsonWriter json(out);
  json.BeginObject();
  if (!page.scroll_id.empty()) json.Key("_scroll_id").String(page.scroll_id);
  json.Raw(R"("took":0)");
  const std::size_t took_position = out.size() - 1;
  json.Raw(R"("timed_out":false)");
  WriteShards(json);
  json.Key("hits").BeginObject();
  WriteTotal(options, found, json);
  WriteScore(found.score_max, json.Key("max_score"));
  json.Raw(R"("hits":)");
  MANX_TRY(Timed(Phase::kFetch, WriteHits(plan, targets, found, out)));
  json.EndObject();
  if (!plans.empty()) json.Key("aggregations").Raw(aggregations.view());
  if (options.profile) WriteProfile(found, json);
  if (page.status) json.Key("status").Int(*page.status);
  json.EndObject();
  FillInTook(out, took_position, watch_.total());

  if (page.is_first) CountUses(plan);
  Record("search");
  return found;
}

Status SearchRun::Count(const SearchPlan& plan, Buffer& out) {
  const Selection selection{.count = 0, .total_max = kEveryMatch, .score_min = plan.options.score_min};
  const std::vector<Target> targets = TargetsOf(plan, {});
  Buffer none;
  MANX_ASSIGN(const Found found,
              Timed(Phase::kQuery, is_remote() ? CollectRemotely({indexes_, targets, selection}, none)
                                               : CollectHere(targets, selection, 0, {}, none)));
  visited_ = found.visited;
  JsonWriter json(out);
  json.BeginObject().Key("count").Int(static_cast<std::int64_t>(found.total));
  WriteShards(json);
  json.EndObject();
  CountUses(plan);
  Record("count");
  return {};
}

Status SearchRun::WriteHits(const SearchPlan& plan, std::span<const Target> targets, const Found& found,
                            Buffer& out) const {
  HitWriter writer(targets, plan.options.hits, shared_.api.config.body_bytes_max, blocking_);
  for (std::uint32_t target = 0; target < targets.size() && !(found.hits.empty() && fetched_.hits.empty()); ++target) {
    writer.Highlight(target, plan.indexes[target].highlights);
  }
  return is_remote() ? writer.Write(fetched_.hits, out) : writer.Write(found.hits, out);
}

void SearchRun::WriteShards(JsonWriter& out) const {
  out.Key("_shards").BeginObject().Key("total").Int(std::ssize(views_)).Key("successful").Int(std::ssize(views_));
  out.Raw(R"("skipped":0,"failed":0)").EndObject();
}

void SearchRun::WriteProfile(const Found& found, JsonWriter& out) const {
  out.Key("profile").BeginObject().Key("time_in_nanos").Int(watch_.total().count());
  for (const Phase phase : {Phase::kPermissions, Phase::kParse, Phase::kQuery, Phase::kFetch}) {
    out.Key(kPhaseNames[static_cast<std::size_t>(phase)]).BeginObject();
    out.Key("time_in_nanos").Int(watch_.Of(phase).count());
    if (phase == Phase::kPermissions && !is_remote()) {
      std::int64_t visible = 0;
      for (const View& view : views_) {
        for (const VisibleSegment& segment : view.segments()) visible += segment.visible_count;
      }
      out.Key("documents_visible").Int(visible);
    }
    if (phase == Phase::kQuery && is_remote()) {
      out.Key("opensearch_in_nanos").Int(times_.call.count()).Key("took_in_nanos").Int(times_.took.count());
      out.Key("post_check_in_nanos").Int(times_.post_check.count());
    } else if (phase == Phase::kQuery) {
      out.Key("documents_visited").Int(static_cast<std::int64_t>(found.visited));
    }
    if (phase == Phase::kFetch) out.Key("documents_fetched").Int(std::ssize(found.hits) + std::ssize(fetched_.hits));
    out.EndObject();
  }
  out.EndObject();
}

void SearchRun::CountUses(const SearchPlan& plan) const {
  for (std::size_t target = 0; target < views_.size(); ++target) {
    FieldUsage* usage = views_[target].snapshot().usage.get();
    if (usage == nullptr) continue;
    const IndexPlan& index = plan.indexes[target];
    usage->AddSearch();
    CountFieldUses(index.query, *usage);
    Uses uses;
    for (const SortKey& key : index.sort) {
      if (key.field != nullptr) uses.emplace_back(key.field->id, FieldUse::kSort);
    }
    for (const HighlightedField& entry : index.highlights) uses.emplace_back(entry.field->id, FieldUse::kHighlight);
    AddUses(plan.aggregations, target, uses);
    std::ranges::sort(uses);
    uses.erase(std::unique(uses.begin(), uses.end()), uses.end());
    for (const auto& [field, use] : uses) usage->Add(field, use);
  }
}

void SearchRun::Record(std::string_view outcome) const {
  for (std::size_t phase = 0; phase < kPhaseNames.size(); ++phase) {
    shared_.phases[phase]->Record(watch_.Of(static_cast<Phase>(phase)));
  }
  if (watch_.total() <= shared_.api.config.slow_query) return;
  shared_.slow.Add();
  std::string names;
  for (const View& view : std::span(views_).first(std::min(views_.size(), kLoggedIndexesMax))) {
    names += (names.empty() ? "" : ",") + view.snapshot().index_name;
  }
  LogWarning(
      "slow {} of [{}]{}: {:.3f} ms (permissions {:.3f}, parse {:.3f}, query {:.3f}, fetch {:.3f}), {} documents "
      "visited: {:.1000}",
      outcome, names, caller_.user.empty() ? "" : " for " + Quote(caller_.user), Millis(watch_.total()),
      Millis(watch_.Of(Phase::kPermissions)), Millis(watch_.Of(Phase::kParse)), Millis(watch_.Of(Phase::kQuery)),
      Millis(watch_.Of(Phase::kFetch)), visited_, text_);
}

}  // namespace manx::search
