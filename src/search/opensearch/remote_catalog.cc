#include "search/opensearch/remote_catalog.h"

#include <algorithm>
#include <set>

#include "base/entropy.h"
#include "search/index/names.h"
#include "search/opensearch/remote_index.h"

namespace manx::search::opensearch {
namespace {

// After the prefix. No name of a user's starts with an underscore, and no index's name has a capital.
constexpr std::string_view kTokenMark = "_T";
constexpr std::string_view kGenerationMark = "_G";
constexpr std::string_view kOnceProtectedMark = "_P";

// A change that was made past Manx, or whose node died before it replaced the token, is seen within this.
constexpr auto kAgeMax = std::chrono::seconds(30);

constexpr std::size_t kMarkDigits = 24;

std::string NamesOf(const Setting& indexes) {
  std::set<std::string> names;
  for (const Setting& index : indexes.children) {
    for (const Setting& alias : At(index, {"aliases"}).children) names.insert(index.key + ' ' + alias.key);
  }
  std::string joined;
  for (const std::string& name : names) joined.append(name).append(",");
  return joined;
}

// Writes the actions of POST /_aliases.
struct Actions {
  JsonWriter& out;

  void Add(std::string_view index, std::string_view alias, std::optional<bool> writes = {}) const {
    out.BeginObject().Key("add").BeginObject().Key("index").String(index).Key("alias").String(alias);
    if (writes) out.Key("is_write_index").Bool(*writes);
    out.EndObject().EndObject();
  }
  void Remove(std::string_view index, std::string_view alias) const {
    out.BeginObject().Key("remove").BeginObject().Key("index").String(index).Key("alias").String(alias);
    out.Key("must_exist").Bool(true).EndObject().EndObject();
  }
  void RemoveIndex(std::string_view index) const {
    out.BeginObject().Key("remove_index").BeginObject().Key("index").String(index).EndObject().EndObject();
  }
};

const Directory::Members& MembersOf(const Directory& directory, const std::string& alias) {
  static const Directory::Members none;
  const auto found = directory.aliases.find(alias);
  return found == directory.aliases.end() ? none : found->second;
}

}  // namespace

RemoteCatalog::RemoteCatalog(const search::Config& config, Metrics& metrics)
    : Catalog(config.indexes_max, config.auto_create_index),
      client_(config.opensearch.value_or(Config()), metrics),
      lists_(config.view_cache_bytes_max),
      meters_(metrics) {}

std::string RemoteCatalog::NewToken() const { return FullName(kTokenMark) + RandomDigits(kMarkDigits); }

bool RemoteCatalog::IsOld() const {
  const auto loaded = loaded_.Get();
  return !loaded || Instant::clock::now() - loaded->time > kAgeMax;
}

Status RemoteCatalog::CheckLength(std::string_view name, Fault fault) const {
  const std::size_t bytes_max = kNameBytesMax - prefix().size() - kOnceProtectedMark.size();
  if (name.size() <= bytes_max) return {};
  return Refuse(fault, "the name [{}] is longer than {} bytes, the most that OpenSearch has room for", name, bytes_max);
}

Status RemoteCatalog::Sync() {
  if (!IsOld()) {
    MANX_ASSIGN(const Setting listed, client_.Ask({"GET", fmt::format("/{}*/_alias?local=true", prefix())}));
    if (NamesOf(listed) == loaded_.Get()->names) return {};
  }
  return Reload();
}

Result<std::vector<IndexHealth>> RemoteCatalog::HealthOf(std::span<const IndexPtr> indexes) {
  MANX_ASSIGN(const Setting reply, client_.Ask({"GET", fmt::format("/_cluster/health/{}*?level=indices", prefix())}));
  std::vector<IndexHealth> all;
  all.reserve(indexes.size());
  for (const IndexPtr& index : indexes) {
    const Setting& entry = At(reply, {"indices", FullName(index->name())});
    const auto count = [&](std::string_view key) { return IntAt(entry, {key}); };
    const std::string& status = At(entry, {"status"}).text;
    using enum IndexHealth::Color;
    all.push_back({AsRemote(*index).is_broken() ? kRed
                   : status == "green"          ? kGreen
                   : status == "yellow"         ? kYellow
                                                : kRed,
                   count("number_of_shards"), count("number_of_replicas"), count("active_primary_shards"),
                   count("active_shards"), count("relocating_shards"), count("initializing_shards"),
                   count("unassigned_shards")});
  }
  return all;
}

Status RemoteCatalog::Reload() {
  const Instant asked = Instant::clock::now();
  const std::unique_lock lock(loading_, client_.config().timeout);
  if (!lock) return Fail(ErrorCode::kUnavailable, "OpenSearch has not listed its indexes in time");
  const auto loaded = loaded_.Get();
  return loaded && loaded->time > asked ? Status() : Load();
}

Status RemoteCatalog::Load() {
  const Instant started = Instant::clock::now();
  MANX_ASSIGN(const Setting indexes, client_.Ask({"GET", fmt::format("/{}*?flat_settings=true", prefix())}));
  const std::shared_ptr<const Directory> before = directory();
  auto next = std::make_shared<Directory>();
  std::string generation;
  for (const Setting& index : indexes.children) {
    if (index.key != bookkeeping()) {
      if (index.key.starts_with(prefix())) MANX_TRY(AddIndex(index, *before, *next));
      continue;
    }
    const std::string mark = FullName(kOnceProtectedMark);
    for (const Setting& alias : At(index, {"aliases"}).children) {
      if (alias.key.starts_with(FullName(kGenerationMark))) generation = alias.key;
      if (alias.key.starts_with(mark)) next->once_protected.push_back(alias.key.substr(mark.size()));
    }
  }
  Publish(next);
  loaded_.Set(std::make_shared<const Loaded>(Loaded{NamesOf(indexes), generation, next, started}));
  return {};
}

Status RemoteCatalog::AddIndex(const Setting& described, const Directory& before, Directory& next) {
  const std::vector<Setting>& aliases = At(described, {"aliases"}).children;
  const auto token =
      std::ranges::find_if(aliases, [&](const Setting& alias) { return alias.key.starts_with(FullName(kTokenMark)); });
  if (token == aliases.end()) return {};
  const std::string name = described.key.substr(prefix().size());
  const auto known = before.indexes.find(name);
  MANX_ASSIGN(next.indexes[name], RemoteIndex::Read(*this, name, token->key, described,
                                                    known == before.indexes.end() ? nullptr : known->second));
  for (const Setting& alias : aliases) {
    if (!alias.key.starts_with(prefix()) || alias.key.starts_with(FullName("_"))) continue;
    const Setting* writes = alias.Find("is_write_index");
    next.aliases[alias.key.substr(prefix().size())][name] =
        writes == nullptr ? std::nullopt : std::optional(writes->text == "true");
  }
  return {};
}

Status RemoteCatalog::NeedBookkeeping() {
  if (const auto loaded = loaded_.Get(); loaded && !loaded->generation.empty()) return {};
  const std::string body = fmt::format(R"({{"aliases":{{"{}{}":{{}}}},"mappings":{{"dynamic":false}},)"
                                       R"("settings":{{"number_of_shards":1,"auto_expand_replicas":"0-1"}}}})",
                                       FullName(kGenerationMark), RandomDigits(kMarkDigits));
  const auto made = client_.Send({"PUT", "/" + bookkeeping(), body});
  if (!made && Describe(made.error()).type != kAlreadyExists.type) return Failure(made.error());
  return Sync();
}

Result<IndexPtr> RemoteCatalog::Create(std::string_view name, const IndexDefinition& definition) {
  MANX_TRY(Sync());
  const std::shared_ptr<const Directory> before = directory();
  MANX_TRY(CheckNewName(*before, name, definition));
  MANX_TRY(CheckLength(name, kInvalidIndexName));
  MANX_ASSIGN(const Definition parsed, Definition::Parse(definition.mappings, definition.settings));
  const std::string token = NewToken();
  MANX_ASSIGN(const Buffer body, parsed.Creation(token));
  Directory trial = *before;
  trial.indexes.emplace(name, std::make_shared<RemoteIndex>(*this, IndexIdentity{std::string(name)}, token, parsed));
  MANX_TRY(AddAliases(name, definition, trial));
  MANX_TRY(trial.Settle(*before));

  const auto made = client_.Send({"PUT", "/" + net::PercentEncode(FullName(name)), body.view()});
  if (!made && made.error().code == ErrorCode::kUnavailable) return Failure(made.error());
  MANX_TRY(Sync());
  if (!made && Describe(made.error()).type == kAlreadyExists.type && !directory()->indexes.contains(name)) {
    return Refuse(kAlreadyExists, "OpenSearch has an index [{}] that this Manx did not create", name);
  }
  MANX_TRY(made);
  // A template of the cluster's may have added to it.
  MANX_ASSIGN(const IndexPtr created, FindOne(name));
  MANX_TRY(CheckWhole(*created));
  if (trial.aliases != before->aliases || trial.once_protected != before->once_protected) {
    const Status named = Change([&](Directory& next) { return AddAliases(name, definition, next); });
    if (!named && named.error().code != ErrorCode::kUnavailable) MANX_TRY(Delete(name, {}));
    MANX_TRY(named);
  }
  return FindOne(name);
}

Status RemoteCatalog::NoteOnceProtected(const std::vector<std::string>& names) {
  return Change([&](Directory& next) {
    for (const std::string& name : names) {
      // No write can create an index under a name that is too long.
      if (!next.IsProtectedName(name) && CheckLength(name, kInvalidIndexName)) next.once_protected.push_back(name);
    }
    return Status();
  });
}

Status RemoteCatalog::Change(const Edit& edit) {
  for (int tries = 1;; ++tries) {
    MANX_TRY(Sync());
    const std::shared_ptr<const Loaded> before = loaded_.Get();
    Directory next = *before->directory;
    MANX_TRY(edit(next));
    MANX_TRY(next.Settle(*before->directory));
    if (next == *before->directory) return {};
    Status committed = Commit(*before, next);
    if (committed) return Sync();
    if (!IsChanged(committed.error()) || tries == kTriesMax) return committed;
  }
}

Status RemoteCatalog::Commit(const Loaded& before, const Directory& next) {
  if (before.generation.empty()) {
    MANX_TRY(NeedBookkeeping());
    return Refuse(kChanged, "the catalog was changed meanwhile; try again");
  }
  const Directory& old = *before.directory;
  Buffer body;
  JsonWriter out(body);
  const Actions actions{out.BeginObject().Key("actions").BeginArray()};
  actions.Remove(bookkeeping(), before.generation);
  actions.Add(bookkeeping(), FullName(kGenerationMark) + RandomDigits(kMarkDigits));
  for (const auto& [name, index] : old.indexes) {
    if (!next.indexes.contains(name)) actions.RemoveIndex(FullName(name));
  }

  std::set<std::string> aliases;
  for (const Directory* each : {&old, &next}) {
    for (const auto& [alias, members] : each->aliases) aliases.insert(alias);
  }
  std::set<std::string> touched;
  for (const std::string& alias : aliases) {
    const Directory::Members& had = MembersOf(old, alias);
    const Directory::Members& has = MembersOf(next, alias);
    if (had == has) continue;
    MANX_TRY(CheckLength(alias, kInvalidAliasName));
    for (const auto& [name, writes] : had) {
      if (!next.indexes.contains(name)) continue;
      if (!has.contains(name)) actions.Remove(FullName(name), FullName(alias));
      touched.insert(name);
    }
    for (const auto& [name, writes] : has) actions.Add(FullName(name), FullName(alias), writes);
  }
  for (const std::string& name : touched) {
    actions.Remove(FullName(name), AsRemote(*old.indexes.at(name)).token());
    actions.Add(FullName(name), NewToken());
  }

  const std::set<std::string> were(old.once_protected.begin(), old.once_protected.end());
  const std::set<std::string> are(next.once_protected.begin(), next.once_protected.end());
  for (const std::string& name : were) {
    if (!are.contains(name)) actions.Remove(bookkeeping(), FullName(kOnceProtectedMark) + name);
  }
  for (const std::string& name : are) {
    if (!were.contains(name)) actions.Add(bookkeeping(), FullName(kOnceProtectedMark) + name);
  }
  out.EndArray().EndObject();
  return client_.Ask({"POST", "/_aliases", body.view()}).and_then(CheckAcknowledged);
}

}  // namespace manx::search::opensearch
