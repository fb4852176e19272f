// Where the next page starts. Scores move between pages, so a cursor lists what was shown, and holds no position.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace manx::feeds {

// 48 bits of a hash of an id or a value.
using Mark = std::uint64_t;
Mark MarkOf(std::string_view text);

struct Cursor {
  static constexpr std::size_t kShownMax = 10'000;

  // For the first page.
  static Cursor Start(std::string_view feed, std::string_view user, std::string_view query);
  // Takes over what `text` lists. Fails unless that came from Encode(), after the same Start().
  Status Resume(std::string_view text);
  [[nodiscard]] std::string Encode() const;

  Mark scope = 0;
  std::vector<Mark> shown;
};

}  // namespace manx::feeds
