// The first documents by one number or date, such as the newest, without a look at the others. A segment remembers its
// documents in that order, so the cost is a bit's test for each document that is passed on the way.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "search/collect/sort.h"
#include "search/query/view.h"
#include "search/query/work.h"

namespace manx::search {

struct DocPlace {
  std::uint32_t segment;  // In View::segments().
  DocId doc;

  auto operator<=>(const DocPlace&) const = default;
};

// In the order that Collect() gives. `key` is a field's, and no text. The result is wrong if `work` ends up exhausted.
std::vector<DocPlace> FirstByNumber(std::span<const VisibleSegment> segments, const SortKey& key, std::uint32_t count,
                                    Work& work);

}  // namespace manx::search
