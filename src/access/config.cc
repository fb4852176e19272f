#include "access/config.h"

namespace manx::access {

Result<Config> Config::Parse(const ConfigNode& root) {
  Config config;
  const ConfigNode section = root["access"];
  MANX_TRY(section.AllowKeys({"cache_bytes_max", "lease"}));
  if (section["cache_bytes_max"].present()) {
    MANX_ASSIGN(config.cache_bytes_max, section["cache_bytes_max"].Bytes());
  }
  if (const ConfigNode lease = section["lease"]; lease.present()) {
    MANX_ASSIGN(config.lease, lease.Span());
    if (config.lease < std::chrono::milliseconds(500) || config.lease > std::chrono::minutes(5))
      return lease.Invalid("give from 500ms to 5m");
  }
  MANX_ASSIGN(config.disk_free_bytes_min, ParseDiskReserve(root));
  return config;
}

}  // namespace manx::access
