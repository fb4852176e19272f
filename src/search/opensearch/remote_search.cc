#include "search/opensearch/remote_search.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

#include "base/logging.h"
#include "base/throttle.h"
#include "search/dsl/query_parser.h"
#include "search/opensearch/aggregations.h"
#include "search/opensearch/post_check.h"
#include "search/opensearch/query_writer.h"
#include "search/opensearch/remote_catalog.h"
#include "search/opensearch/remote_index.h"
#include "search/opensearch/sort_writer.h"

namespace manx::search::opensearch {
namespace {

using std::chrono::milliseconds;

// OpenSearch takes a request line of 4 KiB.
constexpr std::size_t kTokensBytesMax = 3800;
constexpr std::uint64_t kCountedMax = std::numeric_limits<std::int32_t>::max() - 1;
constexpr milliseconds kScanLifetime = std::chrono::minutes(5);

std::chrono::steady_clock::time_point Now() { return std::chrono::steady_clock::now(); }

Result<std::string> TokensOf(std::span<const IndexPtr> indexes) {
  std::string tokens;
  for (const IndexPtr& index : indexes) {
    MANX_TRY(CheckWhole(*index));
    tokens.append(tokens.empty() ? "" : ",").append(AsRemote(*index).token());
  }
  if (tokens.size() <= kTokensBytesMax) return tokens;
  return Refuse(kIllegalArgument, "on OpenSearch a search reads at most {} indexes, not {}",
                kTokensBytesMax / (AsRemote(*indexes.front()).token().size() + 1), indexes.size());
}

class Searching {
 public:
  Searching(RemoteCatalog& catalog, const Reader& reader, const Search& search)
      : catalog_(catalog), reader_(reader), search_(search) {}

  Result<Answer> Run() {
    VisibleKeys keys(search_.aggregations);
    if (keys.needed()) MANX_TRY(Find(keys));
    Buffer body;
    JsonWriter out(body);
    WriteSelection(out.BeginObject());
    MANX_TRY(WriteSort(search_, out));
    if (!search_.aggregations.empty()) MANX_TRY(WriteAggregations(search_.aggregations, keys, out.Key("aggs")));
    MANX_ASSIGN(Documents documents, Finish(false, out, body));

    const auto received = Now();
    const Status checked = PostCheck(documents.hits);
    times_.post_check = Now() - received;
    catalog_.meters().Record(times_);
    MANX_TRY(checked);

    Answer answer{std::move(documents), {}, times_};
    if (!search_.aggregations.empty()) {
      JsonWriter json(answer.aggregations);
      MANX_TRY(RewriteAggregations(search_.aggregations, answer.documents.aggregations, json));
    }
    MANX_TRY(SettleOrder(answer.documents));
    return answer;
  }

 private:
  [[nodiscard]] bool restricted() const {
    return std::ranges::any_of(search_.targets, [](const Target& target) { return target.view.restricted(); });
  }

  void WriteSelection(JsonWriter& out) const {
    const Selection& selection = search_.selection;
    const std::uint32_t from = std::min(search_.from, selection.count);
    out.Key("size").Int(selection.count - from);
    if (from > 0) out.Key("from").Int(from);
    // One more than is shown tells whether there are more.
    out.Key("track_total_hits");
    selection.total_max >= kCountedMax ? out.Bool(true) : out.Int(static_cast<std::int64_t>(selection.total_max) + 1);
    if (selection.score_min > 0)
      out.Key("min_score").Double(std::min(selection.score_min, std::numeric_limits<float>::max()));
    if (selection.keeps_scores) out.Key("track_scores").Bool(true);
    if (!search_.wants_sources && !restricted()) out.Key("_source").Bool(false);
    if (search_.wants_versions) out.Raw(R"("version":true,"seq_no_primary_term":true)");
  }

  Status Find(VisibleKeys& keys) {
    Buffer body;
    JsonWriter out(body);
    keys.WriteRequest(out.BeginObject().Raw(R"("size":0,"track_total_hits":false)").Key("aggs"));
    MANX_ASSIGN(const Documents found, Finish(true, out, body));
    return keys.Read(found.aggregations);
  }

  // Adds the query to an open request, and sends it.
  Result<Documents> Finish(bool matches_all, JsonWriter& out, const Buffer& body) {
    std::string path = "/_search?allow_partial_search_results=false";
    if (const Position* position = search_.position) {
      out.Key("pit").BeginObject().Key("id").String(position->point);
      out.Key("keep_alive").String(fmt::format("{}ms", position->lifetime.count())).EndObject();
    } else {
      MANX_ASSIGN(const std::string tokens, TokensOf(search_.indexes));
      path = fmt::format("/{}{}", tokens, path);
    }
    MANX_TRY(WriteQueries(matches_all, out.Key("query")));
    out.EndObject();
    const auto sent = Now();
    MANX_ASSIGN(std::string reply, catalog_.client().Send({"POST", std::move(path), body.view()}));
    times_.call += Now() - sent;
    MANX_ASSIGN(Documents documents, Documents::OfSearch(std::move(reply), catalog_.client()));
    times_.took += milliseconds(documents.took_millis);
    return documents;
  }

  // Each index has its own query and its own filter.
  Status WriteQueries(bool matches_all, JsonWriter& out) const {
    static const Query kAll{MatchAll{}};
    const bool several = search_.targets.size() > 1;
    if (several) out.BeginObject().Key("bool").BeginObject().Key("should").BeginArray();
    for (const Target& target : search_.targets) {
      const View& view = target.view;
      const Mapping& mapping = *view.snapshot().mapping;
      const auto lists = view.restricted() ? catalog_.lists().Of(view.containers(), reader_.permissions) : nullptr;
      const std::size_t clauses_max = kClausesMax - 2 - (lists ? std::min(lists->size(), kClausesMax / 2) : 0);
      const Query& query = matches_all ? kAll : target.query;
      if (!several && !lists) return WriteQuery(query, mapping, clauses_max, out);
      MANX_TRY(WriteQuery(query, mapping, clauses_max, out.BeginObject().Key("bool").BeginObject().Key("must")));
      out.Key("filter").BeginArray();
      if (several) {
        out.BeginObject().Key("term").BeginObject().Key("_index").String(catalog_.FullName(view.snapshot().index_name));
        out.EndObject().EndObject();
      }
      if (lists) WriteFilter(mapping.fields()[mapping.protection()->container_field], *lists, out);
      out.EndArray().EndObject().EndObject();
    }
    if (several) out.EndArray().EndObject().EndObject();
    return {};
  }

  static void WriteFilter(const Field& field, const ContainerLists::Lists& lists, JsonWriter& out) {
    if (lists.empty()) out.Raw(R"({"match_none":{}})");
    if (lists.size() > 1) out.BeginObject().Key("bool").BeginObject().Key("should").BeginArray();
    for (const Buffer& list : lists) {
      out.BeginObject().Key("terms").BeginObject().Key(field.name).Raw(list.view()).EndObject().EndObject();
    }
    if (lists.size() > 1) out.EndArray().EndObject().EndObject();
  }

  // To drop a hit would leave it in the total and the buckets, so a failed check fails the search.
  Status PostCheck(std::vector<FetchedHit>& hits) const {
    std::vector<std::string> names;
    names.reserve(search_.targets.size());
    for (const Target& target : search_.targets) {
      names.push_back(catalog_.FullName(target.view.snapshot().index_name));
      if (!target.view.restricted()) continue;
      MANX_ASSIGN(const auto now, reader_.permissions.ContainersOf(reader_.caller.user, Blocking::kAllowed));
      if (LostAny(*target.view.containers(), *now))
        return Refuse(kChanged, "the user's grants keep changing; try again");
    }
    for (FetchedHit& hit : hits) {
      const auto name = std::ranges::find(names, hit.index);
      if (name == names.end() || (search_.wants_sources && hit.source.empty())) return Unreadable();
      hit.target = static_cast<std::uint32_t>(name - names.begin());
      const View& view = search_.targets[hit.target].view;
      if (!view.restricted() || MaySee(hit.source, *view.snapshot().mapping, *view.containers(), reader_.permissions)) {
        continue;
      }
      catalog_.meters().CountStrayHit();
      static Throttle throttle(std::chrono::minutes(1));
      if (throttle.Admit()) {
        LogWarning("OpenSearch found the document [{}] of [{}] for a user who may not see it", hit.id,
                   view.snapshot().index_name);
      }
      return Refuse(kIncomplete, "OpenSearch's answer failed the check of permissions, and is withheld");
    }
    return {};
  }

  // Takes off the sort values that WriteSort() added, and those that would count hidden documents.
  Status SettleOrder(Documents& documents) const {
    const std::span<const SortKey> keys = search_.targets.front().sort;
    std::vector<FetchedHit>& hits = documents.hits;
    if (std::ranges::any_of(hits, [&](const FetchedHit& hit) { return hit.sort.size() < keys.size(); }))
      return Unreadable();
    if (search_.position != nullptr && !hits.empty()) {
      search_.position->after = fmt::format("[{}]", fmt::join(hits.back().sort, ","));
    }
    const bool by_score = keys.empty() || (keys.front().kind == SortKey::Kind::kScore && keys.front().descending);
    if (by_score && !hits.empty() && std::isnan(documents.score_max)) documents.score_max = hits.front().score;
    const bool hides_order = restricted();
    for (FetchedHit& hit : hits) {
      hit.sort.resize(keys.size());
      for (std::size_t place = 0; place < keys.size(); ++place) {
        if (hides_order && keys[place].kind == SortKey::Kind::kDoc) hit.sort[place] = "null";
      }
    }
    return {};
  }

  RemoteCatalog& catalog_;
  const Reader& reader_;
  const Search& search_;
  Times times_;
};

Status ScanFrom(RemoteCatalog& catalog, const Reader& reader, Search search, const PageVisit& visit) {
  const Target whole = search.targets.front();
  for (bool goes_on = true; goes_on;) {
    MANX_ASSIGN(Answer page, catalog.WithCurrent([&]() -> Result<Answer> {
      MANX_ASSIGN(View view, reader.views.Make(search.indexes.front()->snapshot(), reader.caller, Blocking::kAllowed));
      const Target target{std::move(view), whole.query, whole.sort};
      Search own = search;
      own.targets = {&target, 1};
      return RunSearch(catalog, reader, own);
    }));
    const bool is_last = page.documents.hits.size() < search.selection.count;
    MANX_ASSIGN(goes_on, visit(std::move(page)));
    goes_on &= !is_last;
    search.selection.total_max = 0;
  }
  return {};
}

}  // namespace

Result<Position> Position::Open(RemoteCatalog& catalog, std::span<const IndexPtr> indexes, milliseconds lifetime) {
  MANX_ASSIGN(const std::string tokens, TokensOf(indexes));
  const std::string path = fmt::format("/{}/_search/point_in_time?keep_alive={}ms&allow_partial_pit_creation=false",
                                       tokens, lifetime.count());
  MANX_ASSIGN(const Setting reply, catalog.client().Ask({"POST", path}));
  Position position{At(reply, {"pit_id"}).text, lifetime, {}};
  if (position.point.empty()) return Unreadable();
  if (IntAt(reply, {"_shards", "successful"}) == IntAt(reply, {"_shards", "total"})) return position;
  position.Close(catalog);
  return Refuse(kIncomplete, "not every shard answered in OpenSearch");
}

void Position::Close(RemoteCatalog& catalog) const {
  if (point.empty()) return;
  Buffer body;
  JsonWriter(body).BeginObject().Key("pit_id").BeginArray().String(point).EndArray().EndObject();
  std::ignore = catalog.client().Send({"DELETE", "/_search/point_in_time", body.view()});
}

Result<Answer> RunSearch(RemoteCatalog& catalog, const Reader& reader, const Search& search) {
  return Searching(catalog, reader, search).Run();
}

Status Scan(RemoteCatalog& catalog, const Reader& reader, const IndexPtr& index, const Target& target,
            std::uint32_t page_size, const PageVisit& visit) {
  MANX_ASSIGN(Position position, catalog.WithCurrent([&]() -> Result<Position> {
    const Result<IndexPtr> current = catalog.FindOne(index->name());
    if (!current || (*current)->uuid() != index->uuid()) return NoSuchIndex(index->name());
    return Position::Open(catalog, {&*current, 1}, kScanLifetime);
  }));
  const Selection selection{std::min(page_size, index->settings()->max_result_window), kCountedMax};
  Status scanned = ScanFrom(catalog, reader,
                            {.indexes = {&index, 1},
                             .targets = {&target, 1},
                             .selection = selection,
                             .wants_versions = true,
                             .position = &position},
                            visit);
  position.Close(catalog);
  return scanned;
}

}  // namespace manx::search::opensearch
