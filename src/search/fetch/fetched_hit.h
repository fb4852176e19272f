#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace manx::search {

// A document that came from another server. Its views point into that server's reply.
struct FetchedHit {
  std::uint32_t target = 0;
  std::string index;
  std::string id;
  std::int64_t version = 0;
  std::int64_t seq_no = 0;
  std::int64_t primary_term = 0;
  float score = std::numeric_limits<float>::quiet_NaN();
  std::string_view source;             // Empty when there is none.
  std::vector<std::string_view> sort;  // JSON.
};

}  // namespace manx::search
