#pragma once

#include <string>
#include <vector>

#include "media/spec/parameters.h"

namespace manx::media {

// The params that every list takes: page, pagesize, fromdate, todate and keywords.
struct ListWindow {
  static Outcome<ListWindow> Read(Parameters& parameters);

  // `text` must hold each keyword.
  [[nodiscard]] bool Admits(std::int64_t created, const std::string& text) const;

  std::size_t skipped = 0;
  std::size_t size = 0;
  std::int64_t from = INT64_MIN;
  std::int64_t to = INT64_MAX;
  std::vector<std::string> keywords;
};

}  // namespace manx::media
