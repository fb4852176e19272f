#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "feeds/config.h"
#include "feeds/cursor.h"
#include "rank/query.h"

namespace manx::feeds {

// One request for a page, once it is known that the caller may make it.
struct Order {
  const Feed* feed = nullptr;
  std::string user;
  bool by_end_user = false;
  std::vector<rank::Input> context;  // Its single values, and the user under the feed's `user_key`.
  std::string context_json;          // As it was sent; empty when it was not.
  std::string query;                 // JSON; empty for none.
  std::size_t top = 10;
  std::vector<Cap> caps;
  Cursor cursor;
  std::string ranker;  // In place of the flag's.
  bool includes_seen = false;
  bool explains = false;
  bool is_preview = false;  // Nothing is recorded.
};

}  // namespace manx::feeds
