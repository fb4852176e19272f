// A search on OpenSearch: filter by the user's containers, search, and check each hit again.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "base/buffer.h"
#include "base/result.h"
#include "search/collect/aggregation.h"
#include "search/collect/collect.h"
#include "search/index/directory.h"
#include "search/opensearch/replies.h"
#include "search/opensearch/times.h"

namespace manx::search::opensearch {

class RemoteCatalog;

// A place among the hits of a point in time.
struct Position {
  // The indexes as of their last refresh, until `lifetime` passes without a search.
  static Result<Position> Open(RemoteCatalog& catalog, std::span<const IndexPtr> indexes,
                               std::chrono::milliseconds lifetime);
  // If that fails, the point ends with its lifetime.
  void Close(RemoteCatalog& catalog) const;

  std::string point;
  std::chrono::milliseconds lifetime{};
  std::string after;  // The JSON array of the last hit's sort values; empty at the start.
};

struct Search {
  std::span<const IndexPtr> indexes;  // Not empty.
  std::span<const Target> targets;    // One for each index.
  Selection selection;                // Its `count` takes in the first `from`.
  std::uint32_t from = 0;
  std::span<const Aggregation> aggregations = {};
  bool wants_sources = true;
  bool wants_versions = false;   // With the sequence numbers.
  Position* position = nullptr;  // If set, the search starts there, and moves it when it succeeds.
};

struct Answer {
  Documents documents;  // Each hit has its `target`, and a sort value for each of that one's keys.
  Buffer aggregations;
  Times times;
};

// The views must be `reader`'s. Fails with kChanged when an index was redefined or the user has lost a container since
// they were made: then make them again, as RemoteCatalog::WithCurrent() does. A part of an answer is never returned.
Result<Answer> RunSearch(RemoteCatalog& catalog, const Reader& reader, const Search& search);

// Gets a page, and returns whether to go on. The `total` of the first counts all matches.
using PageVisit = std::function<Result<bool>(Answer page)>;

// Lists any number of matches as of one moment, `page_size` at a time. Each page asks anew what the reader may see.
// `target.view` is not used.
Status Scan(RemoteCatalog& catalog, const Reader& reader, const IndexPtr& index, const Target& target,
            std::uint32_t page_size, const PageVisit& visit);

}  // namespace manx::search::opensearch
