// What the requests of scrolls say, whichever back end keeps them.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "search/api/read_task.h"
#include "search/dsl/search_parser.h"

namespace manx::search {

inline constexpr std::chrono::milliseconds kScrollLifetimeMax = std::chrono::hours(24);

// Of a search with ?scroll. It refuses a body that is too large to keep.
Result<std::chrono::milliseconds> ReadScrollStart(const net::Request& request);
Status CheckScrollable(const SearchPlan& plan);

struct NextPageRequest {
  static Result<NextPageRequest> Read(const net::Request& request, const Limits& limits);
  [[nodiscard]] Failure Missing() const;

  Caller caller;
  std::string id;
  std::optional<std::chrono::milliseconds> lifetime;
  bool total_as_number = false;
};

struct ClearRequest {
  static Result<ClearRequest> Read(const net::Request& request, const Limits& limits);
  // `user` and `key` opened the scroll.
  [[nodiscard]] bool Covers(const std::string& id, std::string_view user, std::string_view key) const;
  [[nodiscard]] ReadReply Reply(std::size_t freed) const;

  const net::Request& request;
  Caller caller;
  std::vector<std::string> ids;  // Sorted.
  bool all = false;
};

}  // namespace manx::search
