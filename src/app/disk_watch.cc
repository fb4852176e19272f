#include "app/disk_watch.h"

#include <utility>

namespace manx::app {

DiskWatch::DiskWatch(storage::FileSystem& files, storage::Path folder, std::uint64_t reserve_bytes, Metrics& metrics)
    : files_(files),
      folder_(std::move(folder)),
      reserve_bytes_(static_cast<std::int64_t>(reserve_bytes)),
      room_(metrics.GetGauge("manx_disk_room_bytes", "Free space of the data folder's disk, less disk_free_min.")) {
  Look();  // Before anyone can ask.
  thread_.Repeat("disk_watch", [this] {
    Look();
    return std::chrono::seconds(5);
  });
}

void DiskWatch::Look() {
  if (const auto free = files_.FreeBytes(folder_)) room_.Set(static_cast<std::int64_t>(*free) - reserve_bytes_);
}

}  // namespace manx::app
