#pragma once

#include "base/metrics.h"
#include "media/config.h"
#include "media/files/layout.h"
#include "media/indexes.h"
#include "media/remote/regions.h"
#include "media/store/shelf.h"

namespace manx::media {

// What every part of the media service shares. Once the engine is open, safe to use from any thread.
struct Workshop {
  // `cores` sizes the pools that `settings` leaves open.
  Workshop(Config settings, std::size_t cores, const Path& folder, storage::FileSystem& file_system, Metrics& registry);

  // Opens the vault and the shelves in the folder, as one machine has them.
  Status Open();
  // Fails with kNoSpace unless `bytes` fit above `disk_free_min`.
  Status CheckRoom(std::uint64_t bytes = 0) const;

  const Config config;
  const Layout layout;
  storage::FileSystem& files;
  Metrics& metrics;
  Vault vault;
  std::unique_ptr<Shelf> templates;
  std::unique_ptr<Shelf> credentials;
  Regions regions;
  Indexes* indexes = nullptr;  // Null without a server.
};

}  // namespace manx::media
