#pragma once

#include <chrono>
#include <cstddef>

#include "base/result.h"
#include "base/time.h"

namespace manx {

class ConfigNode;

// What one request, and all of them together, may use. The `limits` section of the configuration sets these.
struct Limits {
  std::size_t body_bytes_max = std::size_t{64} << 20;    // After gzip is undone.
  std::size_t bodies_bytes_max = std::size_t{1} << 30;   // All the requests' bodies held in memory at one time.
  std::size_t replies_bytes_max = std::size_t{1} << 30;  // All the large replies that wait for their readers.
  std::size_t header_bytes_max = std::size_t{16} << 10;
  std::size_t nesting_max = 64;
  std::size_t rows_max = 100'000;      // Entities or candidates in one read.
  std::size_t cells_max = 10'000'000;  // Rows times features in one reply.
  std::size_t events_max = 1'000'000;  // In one request.
  std::size_t connections_max = 10'000;
  std::size_t queued_max = 1024;  // Requests that wait for one pool or one stream's writer.
  // How long requests may wait for a loop, a pool or a writer in lasting overload, before further ones are refused.
  Duration queue_wait_max = std::chrono::milliseconds(100);
  Duration header_timeout = std::chrono::seconds(10);
  // How far a body or a reply may fall behind a transfer at bytes_per_second_min; so also the longest silence.
  Duration body_timeout = std::chrono::seconds(30);
  std::size_t bytes_per_second_min = std::size_t{8} << 10;
  Duration idle_timeout = std::chrono::seconds(75);
  Duration drain_timeout = std::chrono::seconds(20);
};

// Keys are the members' names. What is not written keeps its default.
Result<Limits> ParseLimits(const ConfigNode& section);

}  // namespace manx
