#include "base/limits.h"

#include <array>
#include <cstdint>
#include <string_view>

#include "base/config_node.h"

namespace manx {
namespace {

constexpr std::size_t kKiB = std::size_t{1} << 10;
constexpr std::size_t kGiB = std::size_t{1} << 30;

struct Size {
  std::string_view key;
  std::size_t Limits::* member;
  std::size_t min;
  std::size_t max;
};

// One body stays well under 4 GiB, which is what simdjson and a text column can address.
constexpr std::array<Size, 5> kByteSizes{{{"body_bytes_max", &Limits::body_bytes_max, 1, 2 * kGiB},
                                          {"bodies_bytes_max", &Limits::bodies_bytes_max, 1, 1024 * kGiB},
                                          {"replies_bytes_max", &Limits::replies_bytes_max, 1, 1024 * kGiB},
                                          {"header_bytes_max", &Limits::header_bytes_max, 256, 1024 * kKiB},
                                          {"bytes_per_second_min", &Limits::bytes_per_second_min, 1, kGiB}}};

constexpr std::array<Size, 6> kCounts{{{"nesting_max", &Limits::nesting_max, 4, 1024},
                                       {"rows_max", &Limits::rows_max, 1, 100'000'000},
                                       {"cells_max", &Limits::cells_max, 1, 1'000'000'000},
                                       {"events_max", &Limits::events_max, 1, 100'000'000},
                                       {"connections_max", &Limits::connections_max, 1, 1'000'000},
                                       {"queued_max", &Limits::queued_max, 1, 1'000'000}}};

constexpr std::array<std::pair<std::string_view, Duration Limits::*>, 5> kTimeouts{
    {{"queue_wait_max", &Limits::queue_wait_max},
     {"header_timeout", &Limits::header_timeout},
     {"body_timeout", &Limits::body_timeout},
     {"idle_timeout", &Limits::idle_timeout},
     {"drain_timeout", &Limits::drain_timeout}}};

}  // namespace

Result<Limits> ParseLimits(const ConfigNode& section) {
  MANX_TRY(section.AllowKeys({"body_bytes_max", "bodies_bytes_max", "replies_bytes_max", "header_bytes_max",
                              "bytes_per_second_min", "nesting_max", "rows_max", "cells_max", "events_max",
                              "connections_max", "queued_max", "header_timeout", "body_timeout", "idle_timeout",
                              "drain_timeout", "queue_wait_max"}));
  Limits limits;
  for (const Size& size : kByteSizes) {
    const ConfigNode node = section[size.key];
    if (!node.present()) continue;
    MANX_ASSIGN(const std::uint64_t bytes, node.Bytes());
    if (bytes < size.min || bytes > size.max) return node.Invalid("must be from {} to {} bytes", size.min, size.max);
    limits.*size.member = bytes;
  }
  for (const Size& size : kCounts) {
    const ConfigNode node = section[size.key];
    if (!node.present()) continue;
    MANX_ASSIGN(const auto count, node.Int(static_cast<std::int64_t>(size.min), static_cast<std::int64_t>(size.max)));
    limits.*size.member = static_cast<std::size_t>(count);
  }
  for (const auto& [key, member] : kTimeouts) {
    const ConfigNode node = section[key];
    if (!node.present()) continue;
    MANX_ASSIGN(const Duration span, node.Span());
    if (span < std::chrono::milliseconds(1) || span > std::chrono::days(1))
      return node.Invalid("must be from 1ms to 1d");
    limits.*member = span;
  }
  if (limits.bodies_bytes_max < limits.body_bytes_max) {
    return section["bodies_bytes_max"].Invalid("{} bytes cannot hold one body of body_bytes_max, {} bytes",
                                               limits.bodies_bytes_max, limits.body_bytes_max);
  }
  return limits;
}

}  // namespace manx
