// OpenSearch's replies that hold documents. They are read in one pass, and sources stay byte for byte.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "search/fetch/fetched_hit.h"

namespace manx::search::opensearch {

class Client;

struct Documents {
  // Fails with kIncomplete after a time-out, or unless every shard has answered.
  static Result<Documents> OfSearch(std::string reply, const Client& client);
  // An absent document is a hit without a source. One that has an error fails all.
  static Result<Documents> OfGets(std::string reply, const Client& client);

  std::unique_ptr<std::string> text;  // What the views point into.
  std::vector<FetchedHit> hits;
  std::int64_t took_millis = 0;
  std::uint64_t total = 0;
  float score_max = std::numeric_limits<float>::quiet_NaN();
  std::string_view aggregations = {};
};

}  // namespace manx::search::opensearch
