// Open scrolls, as documents of the bookkeeping index, so that any node can give the next page. Safe to call from any
// thread, but not for an event loop.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/time.h"
#include "search/opensearch/remote_search.h"

namespace manx::search::opensearch {

struct StoredScroll {
  using Pairs = std::vector<std::pair<std::string, std::string>>;

  // Its time starts now.
  void Renew(std::chrono::milliseconds new_lifetime);
  [[nodiscard]] bool expired() const;

  std::string id;
  std::string user;
  std::string key;  // The name of the key that opened it.
  Pairs indexes;    // Names and uuids.
  // The search, which each page compiles again.
  std::string body;
  Pairs parameters;
  Time now;

  Position position;
  std::int64_t total = -1;  // Unless permissions can change it.
  std::chrono::milliseconds lifetime{};
  std::int64_t end_millis = 0;  // By the machines' clocks.
  std::string guard;            // Of the document as it was read.
};

class ScrollStore {
 public:
  explicit ScrollStore(RemoteCatalog& catalog) : catalog_(catalog) {}

  // Fails with kConflict if another request has saved or removed it since it was read.
  Status Save(const StoredScroll& scroll);
  // Nothing when it has expired or was removed.
  Result<std::optional<StoredScroll>> Find(std::string_view id);
  // Those that are open, without their searches. It removes the expired ones that it meets.
  Result<std::vector<StoredScroll>> List();
  // Returns whether it was there.
  Result<bool> Remove(const StoredScroll& scroll);

 private:
  RemoteCatalog& catalog_;
};

}  // namespace manx::search::opensearch
