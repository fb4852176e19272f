#include "media/workshop.h"

#include <algorithm>

namespace manx::media {
namespace {

Config ForCores(Config config, std::size_t cores) {
  if (config.encoders == 0) config.encoders = cores;
  if (config.transcoders == 0) config.transcoders = std::max<std::size_t>(cores / 2, 1);
  return config;
}

}  // namespace

Workshop::Workshop(Config settings, std::size_t cores, const Path& folder, storage::FileSystem& file_system,
                   Metrics& registry)
    : config(ForCores(std::move(settings), cores)),
      layout{std::filesystem::absolute(folder)},
      files(file_system),
      metrics(registry) {}

Status Workshop::Open() {
  for (const Path& folder : {layout.Temp(), layout.Stored(), layout.Ended()}) MANX_TRY(files.CreateFolder(folder));
  MANX_TRY(vault.Open(files, layout.root / "key", config.encryption_key));
  for (const auto& [name, shelf] : {std::pair("templates", &templates), std::pair("credentials", &credentials)}) {
    auto local = std::make_unique<LocalShelf>(files, layout.root / name, vault);
    MANX_TRY(local->Open());
    *shelf = std::move(local);
  }
  return {};
}

Status Workshop::CheckRoom(std::uint64_t bytes) const {
  MANX_ASSIGN(const std::uint64_t free, files.FreeBytes(layout.root));
  if (free >= config.disk_free_bytes_min && free - config.disk_free_bytes_min >= bytes) return {};
  return Fail(ErrorCode::kNoSpace, "the disk has {} bytes free, which leaves no room above disk_free_min", free);
}

}  // namespace manx::media
