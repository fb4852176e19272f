#pragma once

#include <string>
#include <vector>

#include "search/copy/index_spec.h"
#include "search/copy/remote.h"

namespace manx::search::copy {

struct AliasChange {
  std::string index;
  IndexSpec::Aliases added = {};
  std::vector<std::string> removed = {};
};

// Where copies are made. Documents go to its server; a subclass may keep the definitions in a way of its own.
class Destination {
 public:
  // `remote` must outlive it.
  explicit Destination(Remote& remote) : remote_(remote) {}
  virtual ~Destination() = default;

  [[nodiscard]] Remote& remote() const { return remote_; }
  // What the server calls the index.
  [[nodiscard]] virtual std::string StoredName(const std::string& index) const { return index; }

  // The indexes that a name or an alias stands for.
  virtual Result<std::vector<IndexSpec>> Find(const std::string& name) { return Describe(remote_, name); }
  // Settings that only a Manx on OpenSearch has are left out of an embedded index, with a warning.
  virtual Status Create(IndexSpec spec);
  virtual Status PutMapping(const std::string& index, std::string_view json);
  virtual Status PutSettings(const std::string& index, std::string_view json);
  // All or none.
  virtual Status ChangeAliases(const std::vector<AliasChange>& changes);

 private:
  Status Change(std::string method, std::string path, std::string_view body);

  Remote& remote_;
};

}  // namespace manx::search::copy
