#include "search/index/local_catalog.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/bytes.h"
#include "base/entropy.h"
#include "base/logging.h"
#include "search/mapping/mapping.h"
#include "storage/checked_file.h"

namespace manx::search {
namespace {

constexpr std::uint64_t kCatalogVersion = 1;
constexpr std::string_view kCatalogFile = "catalog";
constexpr std::size_t kUuidDigits = 24;

IndexIdentity NewIdentity(std::string_view name) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return {std::string(name), RandomDigits(kUuidDigits),
          std::chrono::duration_cast<std::chrono::milliseconds>(now).count()};
}

bool IsUuid(std::string_view text) {
  return text.size() == kUuidDigits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

Buffer Encode(const Directory& directory) {
  Buffer out;
  PutVarint(out, kCatalogVersion);
  PutVarint(out, directory.indexes.size());
  for (const auto& [name, index] : directory.indexes) {
    PutText(out, name);
    PutText(out, index->uuid());
    PutSigned(out, index->identity().created_millis);
  }
  PutVarint(out, directory.aliases.size());
  for (const auto& [alias, members] : directory.aliases) {
    PutText(out, alias);
    PutVarint(out, members.size());
    for (const auto& [name, writes] : members) {
      PutText(out, name);
      PutSigned(out, writes ? static_cast<int>(*writes) : -1);
    }
  }
  for (const std::string& name : directory.once_protected) PutText(out, name);
  return out;
}

// Fills in all but the directory's indexes. Nothing when it has a form that is not known.
std::optional<std::vector<IndexIdentity>> Decode(std::string_view bytes, Directory& directory) {
  ByteReader in(bytes);
  if (in.Varint() != kCatalogVersion) return std::nullopt;
  std::vector<IndexIdentity> identities;
  for (std::uint64_t count = in.Varint(); count > 0; --count) {
    identities.push_back({std::string(in.Text()), std::string(in.Text()), in.Signed()});
    if (!IsUuid(identities.back().uuid)) return std::nullopt;
  }
  for (std::uint64_t count = in.Varint(); count > 0 && in.ok(); --count) {
    Directory::Members& members = directory.aliases[std::string(in.Text())];
    for (std::uint64_t left = in.Varint(); left > 0 && in.ok(); --left) {
      std::optional<bool>& writes = members[std::string(in.Text())];
      if (const std::int64_t flag = in.Signed(); flag >= 0) writes = flag == 1;
    }
  }
  while (!in.done()) directory.once_protected.emplace_back(in.Text());
  return in.ok() ? std::optional(std::move(identities)) : std::nullopt;
}

struct Stored {
  bool has_file = false;
  Directory directory;  // Without its indexes.
  std::vector<IndexIdentity> identities;
  std::set<std::string> orphans;  // The folders of indexes that were being made, or removed.
};

Result<Stored> ReadStored(storage::FileSystem& files, const storage::Path& folder) {
  const storage::Path file = folder / kCatalogFile;
  const auto folders = files.List(folder / "indexes");
  if (!folders && folders.error().code != ErrorCode::kNotFound) return Failure(folders.error());
  Stored stored;
  if (folders) std::ranges::copy_if(*folders, std::inserter(stored.orphans, stored.orphans.end()), IsUuid);

  const auto bytes = storage::ReadChecked(files, file);
  if (!bytes && bytes.error().code != ErrorCode::kNotFound) return Failure(bytes.error());
  if (!bytes && stored.orphans.empty()) return stored;
  if (!bytes) return Fail(ErrorCode::kCorrupt, "{} is missing; restore it from a backup", file.string());
  stored.has_file = true;

  auto identities = Decode(*bytes, stored.directory);
  if (!identities) return Fail(ErrorCode::kCorrupt, "{} was written by a newer version of Manx", file.string());
  stored.identities = std::move(*identities);
  for (const IndexIdentity& identity : stored.identities) stored.orphans.erase(identity.uuid);
  return stored;
}

void RemoveOrWarn(storage::FileSystem& files, const storage::Path& folder) {
  if (const Status removed = LocalIndex::RemoveFiles(files, folder); !removed) {
    LogWarning("the files of a deleted index stay until the next start: {}", removed.error().message);
  }
}

}  // namespace

LocalCatalog::LocalCatalog(IndexOptions options, storage::Path folder, std::size_t indexes_max, bool auto_create)
    : Catalog(indexes_max, auto_create), options_(std::move(options)), folder_(std::move(folder)) {}

Result<std::vector<storage::Path>> LocalCatalog::FoldersInUse(storage::FileSystem& files, const storage::Path& folder) {
  MANX_ASSIGN(const Stored stored, ReadStored(files, folder));
  std::vector<storage::Path> folders;
  folders.reserve(stored.identities.size());
  for (const IndexIdentity& identity : stored.identities) folders.push_back(folder / "indexes" / identity.uuid);
  return folders;
}

Status LocalCatalog::Open() {
  const std::lock_guard lock(mutex_);
  MANX_ASSIGN(Stored stored, ReadStored(options_.files, folder_));
  if (!stored.has_file) return {};
  has_file_ = true;
  for (const IndexIdentity& identity : stored.identities) {
    MANX_ASSIGN(stored.directory.indexes[identity.name], LocalIndex::Open(options_, FolderOf(identity.uuid), identity));
  }
  for (const std::string& uuid : stored.orphans) RemoveOrWarn(options_.files, FolderOf(uuid));
  Publish(std::make_shared<const Directory>(std::move(stored.directory)));
  return {};
}

Status LocalCatalog::Save(const Directory& directory) {
  MANX_TRY(options_.files.CreateFolder(folder_));
  MANX_TRY(storage::WriteChecked(options_.files, folder_ / kCatalogFile, Encode(directory).view()));
  has_file_ = true;
  return {};
}

Status LocalCatalog::Replace(Directory next) {
  const std::shared_ptr<const Directory> before = directory();
  Status saved = Save(next);
  if (!saved) {
    // The new file may be in place all the same.
    const auto stored = storage::ReadChecked(options_.files, folder_ / kCatalogFile);
    if (stored && *stored == Encode(*before).view()) return saved;
    const Status restored = Save(*before);
    if (restored) return saved;
    LogWarning("{}", restored.error().message);
    // The next start may find either file, so an index that one of them lacks must take no further write.
    const auto stays = [&](const auto& index) { return next.indexes.contains(index.first); };
    if (std::ranges::all_of(before->indexes, stays)) return saved;
  }
  const auto after = std::make_shared<const Directory>(std::move(next));
  Publish(after);
  for (const auto& [name, index] : before->indexes) {
    if (after->indexes.contains(name)) continue;
    AsLocal(*index).Retire();
    if (saved) RemoveOrWarn(options_.files, FolderOf(index->uuid()));
  }
  return saved;
}

Result<IndexPtr> LocalCatalog::Create(std::string_view name, const IndexDefinition& definition) {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<const Directory> before = directory();
  MANX_TRY(CheckNewName(*before, name, definition));
  MANX_ASSIGN(const IndexSettings settings, IndexSettings::Parse(definition.settings));
  MANX_ASSIGN(const auto mapping, Mapping::Create(definition.mappings, settings.analysis));
  // Folders without this file would look like a loss, not like leftovers.
  if (!has_file_) MANX_TRY(Save(*before));
  MANX_TRY(options_.CheckRoom(folder_));

  const IndexIdentity identity = NewIdentity(name);
  const storage::Path folder = FolderOf(identity.uuid);
  Directory next = *before;
  const Status prepared = [&]() -> Status {
    MANX_TRY(LocalIndex::Create(options_, folder, *mapping, settings));
    MANX_ASSIGN(next.indexes[identity.name], LocalIndex::Open(options_, folder, identity));
    MANX_TRY(AddAliases(name, definition, next));
    return next.Settle(*before);
  }();
  if (!prepared) {
    RemoveOrWarn(options_.files, folder);
    return Failure(prepared.error());
  }
  IndexPtr index = next.indexes[identity.name];
  MANX_TRY(Replace(std::move(next)));
  return index;
}

Status LocalCatalog::Change(const Edit& edit) {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<const Directory> before = directory();
  Directory next = *before;
  MANX_TRY(edit(next));
  MANX_TRY(next.Settle(*before));
  return next == *before ? Status() : Replace(std::move(next));
}

}  // namespace manx::search
