// The embedded indexes and their aliases. One file lists them, so every change is atomic.
#pragma once

#include <memory>
#include <mutex>

#include "search/index/catalog.h"
#include "search/index/catalog_file.h"
#include "search/index/local_index.h"

namespace manx::search {

class LocalCatalog final : public Catalog {
 public:
  LocalCatalog(IndexOptions options, storage::Path folder, std::size_t indexes_max, bool auto_create);

  // Opens every index, and removes the folders that a crash left of others.
  Status Open();

  Status Sync() override { return {}; }
  Result<IndexPtr> Create(std::string_view name, const IndexDefinition& definition) override;

  // Those of the indexes that the catalog in `folder` names. It changes nothing.
  static Result<std::vector<storage::Path>> FoldersInUse(storage::FileSystem& files, const storage::Path& folder);

 private:
  [[nodiscard]] storage::Path FolderOf(std::string_view uuid) const { return folder_ / "indexes" / uuid; }

  Status Change(const Edit& edit) override;
  // Needs `mutex_`.
  Status Replace(Directory next);

  IndexOptions options_;
  const storage::Path folder_;
  const std::shared_ptr<CatalogFile> file_;  // An index may outlive the catalog.
  std::mutex mutex_;
  bool has_file_ = false;
};

}  // namespace manx::search
