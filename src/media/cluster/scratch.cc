#include "media/cluster/scratch.h"

namespace manx::media {

Scratch::Scratch(std::uint64_t bytes_max, Metrics& metrics, const char* use)
    : bytes_max_(bytes_max),
      taken_(metrics.GetGauge("manx_media_scratch_bytes", "Room taken on the node's own disk.", {{"use", use}})) {}

bool Scratch::Share::Resize(std::uint64_t bytes) {
  const std::lock_guard lock(scratch_.mutex_);
  const std::uint64_t others = scratch_.Taken() - bytes_;
  if (bytes > scratch_.bytes_max_ - others) return false;
  scratch_.taken_.Set(static_cast<std::int64_t>(others + bytes));
  bytes_ = bytes;
  return true;
}

}  // namespace manx::media
