// The setting `disk_free_min`: with less free than that, every service refuses writes.
#pragma once

#include <cstdint>

#include "base/config_node.h"
#include "base/result.h"

namespace manx {

inline constexpr std::uint64_t kUsualDiskReserveBytes = std::uint64_t{256} << 20;

inline Result<std::uint64_t> ParseDiskReserve(const ConfigNode& root) {
  const ConfigNode node = root["disk_free_min"];
  return node.present() ? node.Bytes() : kUsualDiskReserveBytes;
}

}  // namespace manx
