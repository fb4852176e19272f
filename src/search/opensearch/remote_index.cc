// All of RemoteIndex but the writing of documents, which remote_writes.cc has.
#include "search/opensearch/remote_index.h"

#include <limits>
#include <utility>

#include "base/hash.h"
#include "base/logging.h"
#include "search/index/names.h"
#include "search/opensearch/post_check.h"
#include "search/opensearch/remote_catalog.h"
#include "search/opensearch/replies.h"
#include "search/query/view.h"

namespace manx::search::opensearch {
namespace {

constexpr auto kMergeTimeMax = std::chrono::hours(6);

}  // namespace

Status CheckAcknowledged(const Setting& reply) {
  if (At(reply, {"acknowledged"}).text == "true") return {};
  return Refuse(kIncomplete, "not every node of OpenSearch confirmed the change in time; it may still take effect");
}

RemoteIndex::RemoteIndex(RemoteCatalog& catalog, IndexIdentity identity, std::string token,
                         const Definition& definition, std::uint64_t digest, std::optional<Flaw> flaw)
    : catalog_(catalog),
      identity_(std::move(identity)),
      token_(std::move(token)),
      snapshot_(std::make_shared<const Snapshot>(Snapshot{identity_.name, definition.mapping})),
      settings_(definition.settings),
      digest_(digest),
      flaw_(std::move(flaw)) {}

Result<IndexPtr> RemoteIndex::Read(RemoteCatalog& catalog, std::string name, std::string token,
                                   const Setting& described, const IndexPtr& known) {
  const std::uint64_t digest = HashBytes(described.ToJson());
  if (known && AsRemote(*known).digest_ == digest && AsRemote(*known).token_ == token) return known;
  Result<Definition> definition = Definition::Read(described);
  std::optional<Flaw> flaw;
  if (!definition) {
    flaw = Flaw{std::string(Describe(definition.error()).reason),
                At(described, {"mappings", "_meta"}).Find("manx") != nullptr};
    LogWarning("the index [{}] answers 503, since Manx cannot read its definition in OpenSearch: {}", name,
               flaw->reason);
    MANX_ASSIGN(definition, Definition::Parse("", ""));
  }
  IndexIdentity identity{std::move(name), At(described, {"settings", "index.uuid"}).text,
                         IntAt(described, {"settings", "index.creation_date"})};
  return std::make_shared<RemoteIndex>(catalog, std::move(identity), std::move(token), *definition, digest,
                                       std::move(flaw));
}

Status RemoteIndex::CheckWhole() const {
  if (!flaw_) return {};
  // No call by its token will tell of a change.
  MANX_TRY(catalog_.Sync());
  if (const Result<IndexPtr> latest = catalog_.FindOne(name()); !latest || latest->get() != this)
    return Refuse(kChanged, "the index [{}] was changed meanwhile; try again", name());
  return Refuse(kBroken,
                "Manx cannot read the definition that the index [{}] has in OpenSearch: {}. Correct it there, or "
                "delete the index",
                name(), flaw_->reason);
}

Status CheckWhole(const Index& index) {
  const auto* remote = dynamic_cast<const RemoteIndex*>(&index);
  return remote == nullptr ? Status() : remote->CheckWhole();
}

Status RemoteIndex::CheckCurrent() const {
  MANX_TRY(catalog_.Reload());
  if (const Result<IndexPtr> latest = catalog_.FindOne(name()); latest && latest->get() == this) return {};
  return Refuse(kChanged, "the index [{}] was changed meanwhile; try again", name());
}

Status RemoteIndex::Follow(const std::function<Status(const RemoteIndex& current)>& work) const {
  for (int tries = 1;; ++tries) {
    const std::shared_ptr<const Directory> directory = catalog_.directory();
    const auto current = directory->indexes.find(name());
    if (current == directory->indexes.end() || current->second->uuid() != uuid()) {
      return NoSuchIndex(name());
    }
    const RemoteIndex& index = AsRemote(*current->second);
    Status done = index.CheckWhole().and_then([&] { return work(index); });
    if (done || !IsChanged(done.error()) || tries == kTriesMax) return done;
    MANX_TRY(catalog_.Sync());
  }
}

Status RemoteIndex::Redefine(std::string_view part, std::string_view body) const {
  MANX_TRY(Put(part, body));
  return ReplaceToken();
}

Status RemoteIndex::Put(std::string_view part, std::string_view body) const {
  return catalog_.client().Ask({"PUT", fmt::format("/{}/{}", token_, part), body}).and_then(CheckAcknowledged);
}

Status RemoteIndex::ReplaceToken() const {
  Client& client = catalog_.client();
  MANX_TRY(Follow([&](const RemoteIndex& current) {
    Buffer actions;
    JsonWriter out(actions);
    const auto begin = [&](std::string_view verb) -> JsonWriter& {
      return out.BeginObject().Key(verb).BeginObject().Key("index").String(catalog_.FullName(name())).Key("alias");
    };
    out.BeginObject().Key("actions").BeginArray();
    begin("remove").String(current.token_).Key("must_exist").Bool(true).EndObject().EndObject();
    begin("add").String(catalog_.NewToken()).EndObject().EndObject().EndArray().EndObject();
    return client.Ask({"POST", "/_aliases", actions.view()}).and_then(CheckAcknowledged);
  }));
  return catalog_.Sync();
}

Status RemoteIndex::PutMapping(std::string_view json) {
  return Follow([&](const RemoteIndex& current) -> Status {
    MANX_ASSIGN(const auto merged, current.mapping()->Merged(json));
    MANX_ASSIGN(const Buffer body, MappingChange(*merged, json));
    return current.Redefine("_mapping", body.view());
  });
}

Status RemoteIndex::PutSettings(std::string_view json) {
  return Follow([&](const RemoteIndex& current) -> Status {
    MANX_ASSIGN(const IndexSettings updated, current.settings_->Updated(json));
    const Buffer body = SettingsChange(*current.settings_, updated);
    return body.empty() ? Status() : current.Redefine("_settings", body.view());
  });
}

Status RemoteIndex::OnShards(std::string_view action, std::chrono::milliseconds timeout) const {
  return Follow([&](const RemoteIndex& current) -> Status {
    Client& client = catalog_.client();
    Call call{"POST", fmt::format("/{}/{}", current.token_, action), {}, timeout};
    if (timeout.count() > 0) call.cancelled = [&] { return catalog_.stopping(); };
    MANX_ASSIGN(const Setting reply, client.Ask(call));
    const Setting& shards = At(reply, {"_shards"});
    if (Status whole = client.CheckShards(shards); !whole) {
      // Its shards fail while it is being deleted.
      MANX_TRY(catalog_.Sync());
      return Follow([&](const RemoteIndex&) { return whole; });
    }
    if (IntAt(shards, {"successful"}) == 0) return Refuse(kIncomplete, "no shard of [{}] is available", name());
    return {};
  });
}

Status RemoteIndex::Refresh() { return OnShards("_refresh"); }

Status RemoteIndex::Commit() { return OnShards("_flush"); }

Status RemoteIndex::ForceMerge(std::optional<std::size_t> segments_max) {
  std::string action = "_forcemerge";
  if (segments_max) {
    action += *segments_max > std::numeric_limits<std::int32_t>::max()
                  ? "?only_expunge_deletes=true"
                  : fmt::format("?max_num_segments={}", *segments_max);
  }
  MANX_TRY(OnShards(action, kMergeTimeMax));
  return Refresh();
}

Result<IndexFigures> RemoteIndex::Measure() const {
  IndexFigures figures;
  MANX_TRY(Follow([&](const RemoteIndex& current) -> Status {
    constexpr std::string_view kParts = "docs,store,indexing,merge,refresh,flush,segments,translog";
    MANX_ASSIGN(const Setting reply,
                catalog_.client().Ask({"GET", fmt::format("/{}/_stats/{}?level=cluster", current.token_, kParts)}));
    MANX_TRY(catalog_.client().CheckShards(At(reply, {"_shards"})));
    if (IntAt(reply, {"_shards", "successful"}) == 0)
      return Refuse(kIncomplete, "no shard of [{}] is available", name());
    const auto count = [&](std::string_view group, std::string_view key) {
      return static_cast<std::uint64_t>(IntAt(reply, {"_all", "primaries", group, key}));
    };
    figures = {
        {count("docs", "count"), count("docs", "deleted"), count("segments", "count"), count("store", "size_in_bytes")},
        {count("indexing", "index_total"), count("indexing", "delete_total"), count("refresh", "total"),
         count("flush", "total"), count("merges", "total"), count("merges", "current") > 0,
         count("translog", "uncommitted_size_in_bytes")}};
    return {};
  }));
  return figures;
}

Result<std::optional<FoundDocument>> RemoteIndex::Get(std::string_view id, const Reader& reader,
                                                      Blocking blocking) const {
  if (blocking == Blocking::kNever) return Fail(ErrorCode::kWouldBlock, "asks OpenSearch");
  MANX_ASSIGN(auto found, GetEach({&id, 1}, reader));
  return std::move(found.front());
}

Result<std::vector<std::optional<FoundDocument>>> RemoteIndex::GetEach(std::span<const std::string_view> ids,
                                                                       const Reader& reader) const {
  MANX_TRY(CheckWhole());
  MANX_TRY(reader.views.Make(snapshot_, reader.caller, Blocking::kAllowed));
  std::vector<std::optional<FoundDocument>> found(ids.size());
  Buffer body;
  JsonWriter out(body);
  out.BeginObject().Key("ids").BeginArray();
  // One that no document can have might fail them all.
  for (const std::string_view id : ids) out.String(CheckId(id) ? id : "_");
  out.EndArray().EndObject();
  MANX_ASSIGN(std::string text, catalog_.client().Send({"POST", fmt::format("/{}/_mget", token_), body.view()}));
  MANX_ASSIGN(const Documents reply, Documents::OfGets(std::move(text), catalog_.client()));
  if (reply.hits.size() != ids.size()) return Unreadable();
  MANX_ASSIGN(const View view, reader.views.Make(snapshot_, reader.caller, Blocking::kAllowed));
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const FetchedHit& hit = reply.hits[i];
    if (hit.source.empty() || hit.id != ids[i]) continue;
    if (view.restricted() && !MaySee(hit.source, *snapshot_->mapping, *view.containers(), reader.permissions)) continue;
    found[i] = FoundDocument{hit.version, hit.seq_no, std::string(hit.source), hit.primary_term};
  }
  return found;
}

}  // namespace manx::search::opensearch
