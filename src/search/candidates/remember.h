#pragma once

#include "search/query/work.h"
#include "search/segment/segment.h"

namespace manx::search {

// One of a segment's tables. Making it costs `work` `steps` for each document. Null, with `work` exhausted, when an
// event loop would have to make a large one.
template <typename T, typename Make>
const T* Remember(const Segment& segment, const Memos::Key& key, std::uint64_t steps, Work& work, const Make& make) {
  if (const T* table = segment.memos().Get<T>(key, false, make)) return table;
  if (work.on_loop() && !work.Afford(steps * segment.doc_count())) return nullptr;
  return segment.memos().Get<T>(key, true, make);
}

}  // namespace manx::search
