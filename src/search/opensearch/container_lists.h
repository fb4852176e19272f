// Users' containers, written as JSON for OpenSearch's `terms` filter and kept, since writing thousands of names costs
// more than the rest of a search. Safe to call from any thread.
#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "base/bitmap.h"
#include "base/buffer.h"
#include "search/permissions.h"

namespace manx::search::opensearch {

// OpenSearch's `index.max_terms_count`.
inline constexpr std::size_t kListedMax = 65'536;

class ContainerLists {
 public:
  // Arrays of at most kListedMax names each. None for a user who sees nothing.
  using Lists = std::vector<Buffer>;

  // The sets that were used longest ago go once all take over `bytes_max`.
  explicit ContainerLists(std::size_t bytes_max) : bytes_max_(bytes_max) {}

  std::shared_ptr<const Lists> Of(const std::shared_ptr<const Bitmap>& containers, const Permissions& permissions);

 private:
  struct Entry {
    std::shared_ptr<const Bitmap> containers;  // Held, so that no other set gets its address.
    std::shared_ptr<const Lists> lists;
    std::size_t bytes;
  };

  const std::size_t bytes_max_;
  std::mutex mutex_;
  std::list<Entry> entries_;  // The latest first.
  std::unordered_map<const Bitmap*, std::list<Entry>::iterator> places_;
  std::size_t bytes_ = 0;
};

}  // namespace manx::search::opensearch
