// StatsD's and DogStatsD's line formats, packed into datagrams.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "experiments/statsd/statsd_config.h"
#include "experiments/statsd/timings.h"

namespace manx::experiments {

// A tag's value is cut to this many bytes, once escaped.
inline constexpr std::size_t kTagValueBytesMax = 150;
// The most that a line with two tags has, apart from the configured prefix and tags.
inline constexpr std::size_t kLineBytesMax = 2 * kTagValueBytesMax + 100;

// Whether every StatsD server takes this byte in a word of a metric's name.
bool IsNameByte(char byte);

// Plain StatsD has no tags, so there the value becomes a further word of the name. It may be any text.
struct Tag {
  std::string_view name;
  std::string_view value;
};

class Datagrams {
 public:
  explicit Datagrams(const StatsdConfig& config) : config_(config) {}

  void AddCount(std::string_view name, std::span<const Tag> tags, std::uint64_t count);
  // Up to 100 evenly spaced samples, with their rate; and gauges for the tail, which so few samples would miss.
  void AddTimings(std::string_view name, std::span<const Tag> tags, const Timings& timings);

  [[nodiscard]] const std::vector<std::string>& all() const { return datagrams_; }

 private:
  void AddLine(std::string_view name, std::span<const Tag> tags, std::string_view measure);

  const StatsdConfig& config_;
  std::vector<std::string> datagrams_;
};

}  // namespace manx::experiments
