#include "search/api/remote_scrolls.h"

#include <algorithm>
#include <utility>

#include "search/api/read_parameters.h"
#include "search/api/scroll_request.h"
#include "search/api/scrolls.h"
#include "search/fault.h"
#include "search/opensearch/remote_catalog.h"
#include "search/opensearch/scroll_store.h"

namespace manx::search {
namespace {

using opensearch::ScrollStore;
using opensearch::StoredScroll;

Result<SearchPlan> PlanOf(const StoredScroll& scroll, SearchRun& run) {
  const net::Request first{.query = scroll.parameters};
  const auto adjust = [&](SearchOptions& options) { return ReadSearchParameters(first, options); };
  MANX_ASSIGN(SearchPlan plan, run.Plan(Buffer(scroll.body), {.adjust = adjust}, scroll.now));
  MANX_TRY(CheckScrollable(plan));
  plan.options.total_max = kEveryMatch;
  return plan;
}

Result<ReadReply> NextRemotePage(SearchRun& run, const SearchPlan& plan, StoredScroll& scroll, bool is_first) {
  ReadReply reply;
  // Writing the page may fail after the search has moved this, and a further try must start where this one did.
  opensearch::Position position = scroll.position;
  Page page{.scroll_id = scroll.id, .is_first = is_first, .position = &position};
  if (scroll.total >= 0) page.total = static_cast<std::uint64_t>(scroll.total);
  MANX_ASSIGN(const Found found, run.Search(plan, page, reply.body));
  scroll.position = std::move(position);
  if (std::ranges::none_of(run.views(), &View::restricted)) scroll.total = static_cast<std::int64_t>(found.total);
  reply.times = run.times();
  return reply;
}

}  // namespace

Result<ReadReply> StartRemoteScroll(const SearchRun::Shared& shared, const net::Request& request, Stopwatch& watch) {
  opensearch::RemoteCatalog& catalog = *shared.api.catalog.remote();
  MANX_ASSIGN(const auto lifetime, ReadScrollStart(request));
  MANX_ASSIGN(const Caller caller, CallerOf(request));
  MANX_ASSIGN(const ResolveOptions resolve, ResolveOptionsOf(request));
  ScrollStore store(catalog);
  return catalog.WithCurrent([&]() -> Result<ReadReply> {
    StoredScroll scroll{.id = Scrolls::NewId(),
                        .user = caller.user,
                        .key = request.caller,
                        .body = std::string(request.body.view()),
                        .parameters = request.query,
                        .now = shared.api.clock.Now()};
    SearchRun run(shared, caller, scroll.body, watch, Blocking::kAllowed);
    MANX_TRY(run.Open(request.Parameter("index"), resolve));
    MANX_ASSIGN(const SearchPlan plan, PlanOf(scroll, run));
    MANX_ASSIGN(const std::vector<StoredScroll> open, store.List());
    const auto own = static_cast<std::size_t>(std::ranges::count(open, caller.user, &StoredScroll::user));
    MANX_TRY(Scrolls::CheckRoom(open.size(), own, shared.api.config.scrolls_max, caller));

    for (const IndexPtr& index : run.indexes()) scroll.indexes.emplace_back(index->name(), index->uuid());
    scroll.Renew(lifetime);
    if (!run.indexes().empty()) {
      MANX_ASSIGN(scroll.position, opensearch::Position::Open(catalog, run.indexes(), scroll.position.lifetime));
    }
    Result<ReadReply> reply = NextRemotePage(run, plan, scroll, true);
    scroll.Renew(lifetime);
    if (const Status saved = reply ? store.Save(scroll) : Status(); !saved) reply = Failure(saved.error());
    if (!reply) scroll.position.Close(catalog);
    return reply;
  });
}

Result<ReadReply> ContinueRemoteScroll(const SearchRun::Shared& shared, const net::Request& request, Stopwatch& watch) {
  opensearch::RemoteCatalog& catalog = *shared.api.catalog.remote();
  MANX_ASSIGN(const NextPageRequest asked, NextPageRequest::Read(request, shared.api.limits));
  ScrollStore store(catalog);
  MANX_TRY(catalog.Sync());
  MANX_ASSIGN(std::optional<StoredScroll> found, store.Find(asked.id));
  if (!found) return asked.Missing();
  StoredScroll& scroll = *found;
  scroll.Renew(asked.lifetime.value_or(scroll.lifetime));
  MANX_ASSIGN(ReadReply reply, catalog.WithCurrent([&]() -> Result<ReadReply> {
    std::vector<IndexPtr> indexes;
    for (const auto& [name, uuid] : scroll.indexes) {
      Result<IndexPtr> index = catalog.FindOne(name);
      if (!index || (*index)->uuid() != uuid) return asked.Missing();
      indexes.push_back(std::move(*index));
    }
    SearchRun run(shared, asked.caller, scroll.body, watch, Blocking::kAllowed);
    MANX_TRY(run.Open(std::move(indexes)));
    if (std::ranges::any_of(run.indexes(), &Index::is_protected) && asked.caller.user != scroll.user)
      return asked.Missing();
    MANX_ASSIGN(SearchPlan plan, PlanOf(scroll, run));
    plan.options.total_as_number = asked.total_as_number;
    return NextRemotePage(run, plan, scroll, false);
  }));
  scroll.Renew(scroll.lifetime);
  const Status saved = store.Save(scroll);
  if (saved) return reply;
  if (saved.error().code != ErrorCode::kConflict) return Failure(saved.error());
  return Refuse(kVersionConflict, "another request is reading this scroll's next page");
}

Result<ReadReply> ClearRemoteScrolls(const ApiContext& context, const net::Request& request) {
  MANX_ASSIGN(const ClearRequest asked, ClearRequest::Read(request, context.limits));
  ScrollStore store(*context.catalog.remote());
  MANX_ASSIGN(const std::vector<StoredScroll> open, store.List());
  std::size_t freed = 0;
  for (const StoredScroll& scroll : open) {
    if (!asked.Covers(scroll.id, scroll.user, scroll.key)) continue;
    MANX_ASSIGN(const bool removed, store.Remove(scroll));
    freed += removed ? 1 : 0;
  }
  return asked.Reply(freed);
}

}  // namespace manx::search
