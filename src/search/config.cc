#include "search/config.h"

#include <algorithm>

namespace manx::search {
namespace {

constexpr std::uint64_t kSizeMin = std::uint64_t{16} << 10;

Status ReadSize(const ConfigNode& node, std::uint64_t max, std::size_t& size) {
  if (!node.present()) return {};
  MANX_ASSIGN(size, node.Bytes());
  if (size < kSizeMin || size > max) return node.Invalid("expected a size from 16KiB to {}MiB", max >> 20);
  return {};
}

Status ReadCount(const ConfigNode& node, std::size_t& count) {
  if (!node.present()) return {};
  MANX_ASSIGN(const std::int64_t value, node.Int(1, 100'000));
  count = static_cast<std::size_t>(value);
  return {};
}

}  // namespace

Result<Config> Config::Parse(const ConfigNode& root) {
  const ConfigNode section = root["search"];
  MANX_TRY(section.AllowKeys({"auto_create_index", "buffer_bytes_max", "indexes_max", "queued_bytes_max", "scrolls_max",
                              "slow_query", "view_cache_bytes_max"}));
  Config config;
  if (const ConfigNode node = section["auto_create_index"]; node.present()) {
    MANX_ASSIGN(config.auto_create_index, node.Bool());
  }
  if (const ConfigNode node = section["slow_query"]; node.present()) {
    MANX_ASSIGN(config.slow_query, node.Span());
  }
  MANX_TRY(ReadCount(section["indexes_max"], config.indexes_max));
  MANX_TRY(ReadCount(section["scrolls_max"], config.scrolls_max));
  MANX_TRY(ReadSize(section["buffer_bytes_max"], std::uint64_t{512} << 20, config.buffer_bytes_max));
  MANX_TRY(ReadSize(section["queued_bytes_max"], std::uint64_t{1} << 40, config.queued_bytes_max));
  MANX_TRY(ReadSize(section["view_cache_bytes_max"], std::uint64_t{1} << 40, config.view_cache_bytes_max));
  if (const ConfigNode node = root["limits"]["body_bytes_max"]; node.present()) {
    MANX_ASSIGN(config.body_bytes_max, node.Bytes());
  }
  MANX_ASSIGN(config.disk_free_bytes_min, ParseDiskReserve(root));
  if (const ConfigNode node = root["cluster"]["opensearch"]; node.present()) {
    MANX_ASSIGN(config.opensearch, opensearch::Config::Parse(node));
    // The open scrolls are listed with one search.
    config.scrolls_max = std::min<std::size_t>(config.scrolls_max, 10'000);
  }
  return config;
}

}  // namespace manx::search
