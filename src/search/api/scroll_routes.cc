#include "search/api/scroll_routes.h"

#include <algorithm>

#include "search/api/read_parameters.h"
#include "search/api/remote_scrolls.h"
#include "search/api/scroll_request.h"
#include "search/fault.h"
#include "search/segment/segment.h"

namespace manx::search {
namespace {

constexpr std::size_t kKeptTextBytesMax = 1000;

Result<ReadReply> NextPage(SearchRun& run, Scroll& scroll, bool is_first) {
  ReadReply reply;
  const Page page{scroll.id, is_first ? std::span<std::vector<Bitmap>>() : scroll.listed, is_first, scroll.total};
  MANX_ASSIGN(const Found found, run.Search(scroll.plan, page, reply.body));
  for (const FoundHit& hit : found.hits) scroll.listed[hit.target][hit.segment].Set(hit.doc);
  if (std::ranges::none_of(run.views(), &View::restricted)) scroll.total = found.total;
  return reply;
}

// A scroll's snapshots outlive a deleted index, whose documents must not be read any more.
bool IndexesRemain(const Scroll& scroll, const Directory& directory) {
  return std::ranges::all_of(scroll.indexes, [&](const std::weak_ptr<const Index>& weak) {
    const auto index = weak.lock();
    const auto named = index ? directory.indexes.find(index->name()) : directory.indexes.end();
    return named != directory.indexes.end() && named->second == index;
  });
}

Result<ReadReply> Continue(const SearchRun::Shared& shared, Scrolls& scrolls, const net::Request& request,
                           Stopwatch& watch) {
  if (shared.api.catalog.remote() != nullptr) return ContinueRemoteScroll(shared, request, watch);
  MANX_ASSIGN(const NextPageRequest asked, NextPageRequest::Read(request, shared.api.limits));
  const std::shared_ptr<Scroll> scroll = scrolls.Find(asked.id);
  if (!scroll || !IndexesRemain(*scroll, *shared.api.catalog.directory())) return asked.Missing();

  SearchRun run(shared, asked.caller, scroll->text, watch, Blocking::kAllowed);
  MANX_TRY(run.Open(scroll->snapshots));
  const bool is_protected = std::ranges::any_of(
      scroll->snapshots, [](const auto& snapshot) { return snapshot->mapping->protection().has_value(); });
  if (is_protected && asked.caller.user != scroll->caller.user) return asked.Missing();

  const std::unique_lock lock(scroll->mutex, std::try_to_lock);
  if (!lock) return Refuse(kVersionConflict, "another request is reading this scroll's next page");
  scrolls.Renew(scroll->id, kScrollLifetimeMax);  // Its time does not run while a page is made.
  scroll->plan.options.total_as_number = asked.total_as_number;
  Result<ReadReply> reply = NextPage(run, *scroll, false);
  scroll->lifetime = asked.lifetime.value_or(scroll->lifetime);
  scrolls.Renew(scroll->id, scroll->lifetime);
  return reply;
}

Result<ReadReply> Clear(const ApiContext& context, Scrolls& scrolls, const net::Request& request) {
  if (context.catalog.remote() != nullptr) return ClearRemoteScrolls(context, request);
  MANX_ASSIGN(const ClearRequest asked, ClearRequest::Read(request, context.limits));
  return asked.Reply(
      scrolls.RemoveIf([&](const Scroll& scroll) { return asked.Covers(scroll.id, scroll.caller.user, scroll.key); }));
}

}  // namespace

Result<ReadReply> StartScroll(const SearchRun::Shared& shared, Scrolls& scrolls, const net::Request& request,
                              Stopwatch& watch) {
  if (shared.api.catalog.remote() != nullptr) return StartRemoteScroll(shared, request, watch);
  const auto scroll = std::make_shared<Scroll>();
  MANX_ASSIGN(scroll->caller, CallerOf(request));
  MANX_ASSIGN(scroll->lifetime, ReadScrollStart(request));
  MANX_ASSIGN(const ResolveOptions resolve, ResolveOptionsOf(request));
  SearchRun run(shared, scroll->caller, request.body.view(), watch, Blocking::kAllowed);
  MANX_TRY(run.Open(request.Parameter("index"), resolve));
  const auto adjust = [&](SearchOptions& options) { return ReadSearchParameters(request, options); };
  MANX_ASSIGN(scroll->plan, run.Plan(request.body, {.adjust = adjust}));
  MANX_TRY(CheckScrollable(scroll->plan));

  scroll->id = Scrolls::NewId();
  scroll->key = request.caller;
  scroll->text = request.body.view().substr(0, kKeptTextBytesMax);
  scroll->plan.options.total_max = kEveryMatch;
  scroll->indexes.assign(run.indexes().begin(), run.indexes().end());
  scroll->snapshots = run.snapshots();
  for (const View& view : run.views()) {
    std::vector<Bitmap>& listed = scroll->listed.emplace_back();
    for (const VisibleSegment& part : view.segments()) listed.emplace_back(part.segment->doc_count());
  }
  MANX_ASSIGN(ReadReply reply, NextPage(run, *scroll, true));
  MANX_TRY(scrolls.Add(scroll, scroll->lifetime));
  return reply;
}

void AddScrollRoutes(net::Router& router, const std::shared_ptr<const SearchRun::Shared>& shared,
                     const std::shared_ptr<Scrolls>& scrolls) {
  Endpoint endpoint{.methods = {"GET", "POST"},
                    .patterns = {"/_search/scroll", "/_search/scroll/{scroll_id}"},
                    .scope = net::Scope::kRead,
                    .parameters = {"scroll", "scroll_id", "rest_total_hits_as_int"},
                    .takes_body = true,
                    .admits_end_users = true};
  AddRead(router, shared->api, endpoint,
          [shared, scrolls](const net::Request& request, Stopwatch& watch, Blocking blocking) {
            return blocking == Blocking::kNever ? NeedsPool() : Continue(*shared, *scrolls, request, watch);
          });
  endpoint.methods = {"DELETE"};
  endpoint.parameters = {"scroll_id"};
  AddRead(router, shared->api, endpoint, [shared, scrolls](const net::Request& request, Stopwatch&, Blocking blocking) {
    return blocking == Blocking::kNever ? NeedsPool() : Clear(shared->api, *scrolls, request);
  });
}

}  // namespace manx::search
