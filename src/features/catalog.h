#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "features/store_config.h"
#include "features/stream.h"
#include "features/view.h"

namespace manx::features {

// What a store serves. Immutable, and safe to use from any thread.
struct Catalog {
  // Each fails with kNotFound, naming the nearest.
  [[nodiscard]] Result<const View*> FindView(std::string_view name) const;
  [[nodiscard]] Result<std::shared_ptr<Stream>> FindStream(std::string_view name) const;  // Never one of pushes.
  // `view` must be one of this catalog's.
  [[nodiscard]] Stream& StreamOf(const ViewConfig& view) const;

  // Whether what was read from `since` on may be older than the cluster promises.
  [[nodiscard]] bool IsStale(std::chrono::steady_clock::time_point since) const { return is_stale && is_stale(since); }

  std::shared_ptr<const StoreConfig> config;
  std::vector<std::shared_ptr<const View>> views;  // Both are parallel to the configuration's.
  std::vector<std::shared_ptr<Stream>> streams;
  // Gives a tombstone to every stored stream but the `handled` ones whose events may have its fields: a stream or a
  // field that has left the configuration can come back. It waits for the disk.
  std::function<Status(const Erasure&, std::span<const std::string> handled)> erase_elsewhere;
  std::function<bool(std::chrono::steady_clock::time_point)> is_stale;  // Null when embedded.
};

}  // namespace manx::features
