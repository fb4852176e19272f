#include "search/opensearch/scroll_store.h"

#include <algorithm>

#include "search/opensearch/remote_catalog.h"

namespace manx::search::opensearch {
namespace {

using std::chrono::milliseconds;

// A point in time outlives its scroll by this, since the scroll's time starts only once a page is made.
constexpr milliseconds kSpareTime = std::chrono::minutes(1);
// OpenSearch's `point_in_time.max_keep_alive`.
constexpr milliseconds kPointLifetimeMax = std::chrono::hours(24);
constexpr std::size_t kIdBytesMax = 64;

std::int64_t NowMillis() { return std::chrono::system_clock::now().time_since_epoch() / milliseconds(1); }

void WritePairs(const StoredScroll::Pairs& pairs, JsonWriter& out) {
  out.BeginArray();
  for (const auto& [first, second] : pairs) out.String(first).String(second);
  out.EndArray();
}

StoredScroll::Pairs ReadPairs(const Setting& list) {
  StoredScroll::Pairs pairs;
  for (std::size_t i = 1; i < list.children.size(); i += 2)
    pairs.emplace_back(list.children[i - 1].text, list.children[i].text);
  return pairs;
}

StoredScroll ReadScroll(const Setting& document) {
  const Setting& source = At(document, {"_source"});
  const auto text = [&](std::string_view key) { return At(source, {key}).text; };
  return {.id = At(document, {"_id"}).text,
          .user = text("user"),
          .key = text("key"),
          .indexes = ReadPairs(At(source, {"indexes"})),
          .body = text("body"),
          .parameters = ReadPairs(At(source, {"parameters"})),
          .now = TimeFromMicros(IntAt(source, {"now"})),
          .position = {text("point"), {}, text("after")},
          .total = IntAt(source, {"total"}),
          .lifetime = milliseconds(IntAt(source, {"lifetime"})),
          .end_millis = IntAt(source, {"end"}),
          .guard = fmt::format("if_seq_no={}&if_primary_term={}", IntAt(document, {"_seq_no"}),
                               IntAt(document, {"_primary_term"}))};
}

}  // namespace

void StoredScroll::Renew(milliseconds new_lifetime) {
  lifetime = new_lifetime;
  end_millis = NowMillis() + lifetime.count();
  position.lifetime = std::min(lifetime + kSpareTime, kPointLifetimeMax);
}

bool StoredScroll::expired() const { return end_millis <= NowMillis(); }

Status ScrollStore::Save(const StoredScroll& scroll) {
  MANX_TRY(catalog_.NeedBookkeeping());
  Buffer body;
  JsonWriter out(body);
  out.BeginObject().Key("user").String(scroll.user).Key("key").String(scroll.key).Key("body").String(scroll.body);
  WritePairs(scroll.indexes, out.Key("indexes"));
  WritePairs(scroll.parameters, out.Key("parameters"));
  out.Key("now").Int(Micros(scroll.now)).Key("total").Int(scroll.total);
  out.Key("point").String(scroll.position.point).Key("after").String(scroll.position.after);
  out.Key("lifetime").Int(scroll.lifetime.count()).Key("end").Int(scroll.end_millis).EndObject();
  const std::string path = fmt::format("/{}/_doc/{}?{}", catalog_.bookkeeping(), scroll.id,
                                       scroll.guard.empty() ? "op_type=create" : scroll.guard);
  MANX_TRY(catalog_.client().Send({"PUT", path, body.view()}));
  return {};
}

Result<std::optional<StoredScroll>> ScrollStore::Find(std::string_view id) {
  if (id.empty() || id.size() > kIdBytesMax) return std::nullopt;
  MANX_TRY(catalog_.NeedBookkeeping());
  Buffer body;
  JsonWriter(body).BeginObject().Key("ids").BeginArray().String(id).EndArray().EndObject();
  Client& client = catalog_.client();
  MANX_ASSIGN(const Setting reply, client.Ask({"POST", fmt::format("/{}/_mget", catalog_.bookkeeping()), body.view()}));
  const std::vector<Setting>& documents = At(reply, {"docs"}).children;
  if (documents.size() != 1) return Unreadable();
  if (const Setting* error = documents.front().Find("error")) return client.ErrorOf(503, *error);
  StoredScroll scroll = ReadScroll(documents.front());
  return scroll.expired() ? std::nullopt : std::optional(std::move(scroll));
}

Result<std::vector<StoredScroll>> ScrollStore::List() {
  MANX_TRY(catalog_.NeedBookkeeping());
  Client& client = catalog_.client();
  MANX_TRY(client.Send({"POST", fmt::format("/{}/_refresh", catalog_.bookkeeping())}));
  MANX_ASSIGN(const Setting reply,
              client.Ask({"POST", fmt::format("/{}/_search?allow_partial_search_results=false", catalog_.bookkeeping()),
                          R"({"size":10000,"_source":["user","key","point","end"]})"}));
  std::vector<StoredScroll> open;
  for (const Setting& hit : At(reply, {"hits", "hits"}).children) {
    StoredScroll scroll = ReadScroll(hit);
    if (scroll.expired()) {
      MANX_TRY(Remove(scroll));
    } else {
      open.push_back(std::move(scroll));
    }
  }
  return open;
}

Result<bool> ScrollStore::Remove(const StoredScroll& scroll) {
  Buffer body;
  JsonWriter(body).BeginObject().Key("delete").BeginObject().Key("_id").String(scroll.id).EndObject().EndObject();
  body.Append('\n');
  Client& client = catalog_.client();
  MANX_ASSIGN(const Setting reply, client.Ask({"POST", fmt::format("/{}/_bulk", catalog_.bookkeeping()), body.view()}));
  const std::vector<Setting>& items = At(reply, {"items"}).children;
  if (items.size() != 1) return Unreadable();
  const Setting& item = At(items.front(), {"delete"});
  if (const Setting* error = item.Find("error")) return client.ErrorOf(IntAt(item, {"status"}), *error);
  scroll.position.Close(catalog_);
  return At(item, {"result"}).text == "deleted";
}

}  // namespace manx::search::opensearch
