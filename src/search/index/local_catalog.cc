#include "search/index/local_catalog.h"

#include <utility>

#include "base/entropy.h"
#include "base/logging.h"
#include "search/mapping/mapping.h"

namespace manx::search {
namespace {

IndexIdentity NewIdentity(std::string_view name) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return {std::string(name), RandomDigits(CatalogFile::kUuidDigits),
          std::chrono::duration_cast<std::chrono::milliseconds>(now).count()};
}

void RemoveOrWarn(storage::FileSystem& files, const storage::Path& folder) {
  if (const Status removed = LocalIndex::RemoveFiles(files, folder); !removed) {
    LogWarning("the files of a deleted index stay until the next start: {}", removed.error().message);
  }
}

}  // namespace

LocalCatalog::LocalCatalog(IndexOptions options, storage::Path folder, std::size_t indexes_max, bool auto_create)
    : Catalog(indexes_max, auto_create),
      options_(std::move(options)),
      folder_(std::move(folder)),
      file_(std::make_shared<CatalogFile>(options_.files, folder_)) {
  options_.before_write = [file = file_] { return file->Settle(); };
}

Result<std::vector<storage::Path>> LocalCatalog::FoldersInUse(storage::FileSystem& files, const storage::Path& folder) {
  MANX_ASSIGN(const auto stored, CatalogFile(files, folder).Read());
  std::vector<storage::Path> folders;
  folders.reserve(stored.identities.size());
  for (const IndexIdentity& identity : stored.identities) folders.push_back(folder / "indexes" / identity.uuid);
  return folders;
}

Status LocalCatalog::Open() {
  const std::lock_guard lock(mutex_);
  MANX_ASSIGN(auto stored, file_->Read());
  if (!stored.has_file) return {};
  has_file_ = true;
  for (const IndexIdentity& identity : stored.identities) {
    MANX_ASSIGN(stored.directory.indexes[identity.name], LocalIndex::Open(options_, FolderOf(identity.uuid), identity));
  }
  for (const std::string& uuid : stored.orphans) RemoveOrWarn(options_.files, FolderOf(uuid));
  Publish(std::make_shared<const Directory>(std::move(stored.directory)));
  return {};
}

Status LocalCatalog::Replace(Directory next) {
  const std::shared_ptr<const Directory> before = directory();
  MANX_TRY(file_->Replace(*before, next));
  has_file_ = true;
  const auto after = std::make_shared<const Directory>(std::move(next));
  Publish(after);
  for (const auto& [name, index] : before->indexes) {
    if (after->indexes.contains(name)) continue;
    AsLocal(*index).Retire();
    RemoveOrWarn(options_.files, FolderOf(index->uuid()));
  }
  return {};
}

Result<IndexPtr> LocalCatalog::Create(std::string_view name, const IndexDefinition& definition) {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<const Directory> before = directory();
  MANX_TRY(CheckNewName(*before, name, definition));
  MANX_ASSIGN(const IndexSettings settings, IndexSettings::Parse(definition.settings));
  MANX_ASSIGN(const auto mapping, Mapping::Create(definition.mappings, settings.analysis));
  // Folders without this file would look like a loss, not like leftovers.
  if (!has_file_) MANX_TRY(Replace(*before));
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
  if (const Status listed = Replace(std::move(next)); !listed) {
    AsLocal(*index).Retire();
    // While the file may still name it, the next start decides.
    if (file_->Settle()) RemoveOrWarn(options_.files, folder);
    return Failure(listed.error());
  }
  return index;
}

Status LocalCatalog::Change(const Edit& edit) {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<const Directory> before = directory();
  Directory next = *before;
  MANX_TRY(edit(next));
  MANX_TRY(next.Settle(*before));
  return next == *before ? file_->Settle() : Replace(std::move(next));
}

}  // namespace manx::search
