// The indexes and aliases that are kept in OpenSearch, each under the configured prefix.
//
//   RemoteCatalog catalog(config, metrics);
//   MANX_ASSIGN(const IndexPtr index, catalog.Create("notes", {mappings, settings, aliases}));
//   const WriteResults results = index->Apply(writes, RefreshPolicy::kLater);  // Any number; it sends them in parts.
//
// Call Sync() before FindOne() or Resolve(). Index::Refresh() and then Measure() count the documents.
//
// Each node keeps a copy of the definitions, which another node's change makes stale. So documents are never read or
// written by an index's name, but by its token: a random alias that is replaced whenever its mapping, settings or
// aliases change. A stale node thus gets kChanged, and never another index's documents. An index without a token is
// not Manx's, whatever its name.
//
// Aliases change and indexes are deleted in one atomic request, which also replaces an alias of the bookkeeping index.
// Of two nodes that start from the same state, one therefore fails and starts again.
#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <string>
#include <string_view>

#include "search/config.h"
#include "search/index/catalog.h"
#include "search/opensearch/client.h"
#include "search/opensearch/container_lists.h"
#include "search/opensearch/times.h"

namespace manx::search::opensearch {

// Of one request, while definitions keep changing under it.
inline constexpr int kTriesMax = 20;

// Its indexes must not be used once it is gone.
class RemoteCatalog final : public Catalog {
 public:
  // `config.opensearch` must be set. It connects to nothing yet.
  RemoteCatalog(const search::Config& config, Metrics& metrics);

  [[nodiscard]] RemoteCatalog* remote() override { return this; }
  Status Sync() override;
  Result<std::vector<IndexHealth>> HealthOf(std::span<const IndexPtr> indexes) override;
  // The same, and it also sees a definition whose token has not been replaced yet.
  Status Reload();
  Result<IndexPtr> Create(std::string_view name, const IndexDefinition& definition) override;
  // Takes over another catalog's Directory::once_protected.
  Status NoteOnceProtected(const std::vector<std::string>& names);

  // Calls `read`, which must have no effect when it fails, with the directory as it is; and again, after Sync(), if
  // that was stale. Only a read that names its indexes, without wildcards, can tell.
  template <typename Read>
  auto WithCurrent(const Read& read) -> decltype(read()) {
    if (IsOld()) MANX_TRY(Sync());
    for (int tries = 1;; ++tries) {
      const std::shared_ptr<const Directory> before = directory();
      auto result = read();
      if (result || tries == kTriesMax) return result;
      const bool changed = IsChanged(result.error());
      if (!changed && result.error().code == ErrorCode::kUnavailable) return result;
      MANX_TRY(Sync());
      if (!changed && directory() == before) return result;
    }
  }

  [[nodiscard]] Client& client() { return client_; }
  [[nodiscard]] ContainerLists& lists() { return lists_; }
  [[nodiscard]] Meters& meters() { return meters_; }
  // What OpenSearch calls an index or an alias.
  [[nodiscard]] std::string FullName(std::string_view name) const { return prefix() + std::string(name); }
  [[nodiscard]] std::string NewToken() const;

  // It holds the open scrolls. It is made when it is first needed.
  [[nodiscard]] std::string bookkeeping() const { return FullName("_catalog"); }
  Status NeedBookkeeping();

  // Ends the calls that may take minutes.
  void BeginStop() { stopping_ = true; }
  [[nodiscard]] bool stopping() const { return stopping_; }

 private:
  using Instant = std::chrono::steady_clock::time_point;

  struct Loaded {
    std::string names;       // Every index with its aliases, to compare a listing with.
    std::string generation;  // Empty while there is no bookkeeping index.
    std::shared_ptr<const Directory> directory;
    Instant time;
  };

  [[nodiscard]] const std::string& prefix() const { return client_.config().prefix; }
  [[nodiscard]] bool IsOld() const;
  [[nodiscard]] Status CheckLength(std::string_view name, Fault fault) const;
  Status Load();
  Status AddIndex(const Setting& described, const Directory& before, Directory& next);
  Status Change(const Edit& edit) override;
  Status Commit(const Loaded& before, const Directory& next);

  Client client_;
  ContainerLists lists_;
  Meters meters_;
  std::atomic<bool> stopping_ = false;
  std::timed_mutex loading_;
  Published<Loaded> loaded_;
};

// RemoteCatalog::WithCurrent() for either kind of catalog.
template <typename Read>
auto WithCurrent(Catalog& catalog, const Read& read) -> decltype(read()) {
  RemoteCatalog* remote = catalog.remote();
  return remote == nullptr ? read() : remote->WithCurrent(read);
}

}  // namespace manx::search::opensearch
