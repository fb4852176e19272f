#pragma once

#include "search/copy/destination.h"
#include "search/opensearch/remote_catalog.h"

namespace manx::search::copy {

// The OpenSearch of a Manx that need not be running. Definitions go through the catalog, as a node's do.
class CatalogDestination final : public Destination {
 public:
  // Both reach the same OpenSearch, and must outlive it.
  CatalogDestination(Remote& remote, opensearch::RemoteCatalog& catalog) : Destination(remote), catalog_(catalog) {}

  [[nodiscard]] std::string StoredName(const std::string& index) const override { return catalog_.FullName(index); }
  Result<std::vector<IndexSpec>> Find(const std::string& name) override;
  Status Create(IndexSpec spec) override;
  Status PutMapping(const std::string& index, std::string_view json) override;
  Status PutSettings(const std::string& index, std::string_view json) override;
  Status ChangeAliases(const std::vector<AliasChange>& changes) override;

 private:
  opensearch::RemoteCatalog& catalog_;
};

// Of an index of either kind of catalog.
IndexSpec SpecOf(const Directory& directory, const Index& index);

}  // namespace manx::search::copy
