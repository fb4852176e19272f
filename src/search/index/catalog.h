// The indexes and their aliases, embedded (local_catalog.h) or on OpenSearch (opensearch/remote_catalog.h).
//
// Safe to call from any thread. The const methods take no lock; the others wait for the disk or the network.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/published.h"
#include "base/result.h"
#include "search/index/directory.h"
#include "search/index/index.h"

namespace manx::search {

namespace opensearch {
class RemoteCatalog;
}

struct IndexDefinition {
  std::string_view mappings = {};  // Valid JSON, or empty.
  std::string_view settings = {};
  std::vector<AliasAction> aliases = {};  // Their `indexes` are not read.
  bool by_write = false;                  // A write found the name free.
};

// By default an embedded index's: one copy, which is open before the server is ready.
struct IndexHealth {
  enum class Color : std::uint8_t { kGreen, kYellow, kRed };

  Color color = Color::kGreen;
  std::int64_t shards = 1;
  std::int64_t replicas = 0;
  std::int64_t active_primaries = 1;
  std::int64_t active = 1;
  std::int64_t relocating = 0;
  std::int64_t initializing = 0;
  std::int64_t unassigned = 0;
};

class Catalog {
 public:
  virtual ~Catalog() = default;

  // Null for the embedded one.
  [[nodiscard]] virtual opensearch::RemoteCatalog* remote() { return nullptr; }
  // Brings directory() up to every change that was acknowledged, on whichever node.
  virtual Status Sync() = 0;
  // One for each index.
  virtual Result<std::vector<IndexHealth>> HealthOf(std::span<const IndexPtr> indexes) {
    return std::vector<IndexHealth>(indexes.size());
  }

  [[nodiscard]] std::shared_ptr<const Directory> directory() const { return directory_.Get(); }
  // Names of indexes and aliases with commas between them, `*`, `-excluded`, `_all`; empty means all. Each index comes
  // once, in the order of their names.
  [[nodiscard]] Result<std::vector<IndexPtr>> Resolve(std::string_view expression,
                                                      const ResolveOptions& options = {}) const {
    return directory()->Resolve(expression, options);
  }
  // An index, or an alias of exactly one.
  [[nodiscard]] Result<IndexPtr> FindOne(std::string_view name) const { return directory()->FindOne(name); }
  // An index, or the one to which an alias writes. It never creates one.
  [[nodiscard]] Result<IndexPtr> FindWritable(std::string_view name) const { return directory()->FindWritable(name); }

  virtual Result<IndexPtr> Create(std::string_view name, const IndexDefinition& definition) = 0;
  // As FindWritable(), but a free name becomes an open index, unless it last stood for a protected one.
  Result<IndexPtr> FindOrCreate(std::string_view name);
  Status Delete(std::string_view expression, ResolveOptions options);
  // All or none.
  Status ChangeAliases(std::span<const AliasAction> actions);

 protected:
  using Edit = std::function<Status(Directory& next)>;

  Catalog(std::size_t indexes_max, bool auto_create);

  // Edits a copy of the current directory, settles it, and makes it current. `edit` may be called again.
  virtual Status Change(const Edit& edit) = 0;

  [[nodiscard]] Status CheckNewName(const Directory& directory, std::string_view name,
                                    const IndexDefinition& definition) const;
  static Status AddAliases(std::string_view name, const IndexDefinition& definition, Directory& next);
  // One thread at a time.
  void Publish(std::shared_ptr<const Directory> directory) { directory_.Set(std::move(directory)); }

 private:
  const std::size_t indexes_max_;
  const bool auto_create_;
  Published<Directory> directory_;
};

}  // namespace manx::search
