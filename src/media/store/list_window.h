#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace manx::media {

// The part of a list that is asked for.
struct ListWindow {
  // `text` must hold each keyword.
  [[nodiscard]] bool Admits(std::int64_t created, const std::string& text) const;

  std::size_t skipped = 0;
  std::size_t size = 0;
  std::int64_t from = INT64_MIN;
  std::int64_t to = INT64_MAX;
  std::vector<std::string> keywords;  // In lower case.
};

}  // namespace manx::media
