#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/json_writer.h"
#include "base/result.h"

namespace manx::search {

// "500ms", "1s", "2m", "1h", "1d", "0"; nothing for "-1".
Result<std::optional<std::chrono::milliseconds>> ParseTimeValue(std::string_view text);

// An index's `settings`.
struct IndexSettings {
  // `json` is valid JSON: a `settings` object, nested or dotted, with or without "index"; empty for the defaults.
  static Result<IndexSettings> Parse(std::string_view json, bool on_opensearch = false);
  // Whether Parse() may take a setting, by its dotted name without "index".
  static bool Knows(std::string_view name);
  // As PUT _settings does: null restores a default, and what is fixed at creation is refused.
  [[nodiscard]] Result<IndexSettings> Updated(std::string_view json) const;
  // The members of the "index" object, as GET _settings shows them.
  void WriteMembers(JsonWriter& out) const;
  // What Parse() reads back.
  [[nodiscard]] std::string Encode() const;

  std::optional<std::chrono::milliseconds> refresh_interval = std::chrono::seconds(1);  // Nothing: only on request.
  std::chrono::milliseconds gc_deletes = std::chrono::seconds(60);  // How long a deleted id keeps its version.
  std::uint32_t max_result_window = 10'000;
  bool blocks_write = false;
  bool on_opensearch = false;                               // Then it may have those that only OpenSearch reads.
  std::string analysis;                                     // JSON, or empty.
  std::map<std::string, std::string, std::less<>> written;  // The rest as it was given, by dotted name.
};

}  // namespace manx::search
