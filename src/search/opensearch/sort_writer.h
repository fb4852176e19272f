#pragma once

#include "base/json_writer.h"
#include "search/opensearch/remote_search.h"

namespace manx::search::opensearch {

// Writes the members "sort" and "search_after" of a request, where they are needed.
//
// OpenSearch's `_doc`, which also breaks its ties, follows merges and so depends on hidden documents. `_seq_no` takes
// its place: the order of indexing within a shard. Its values are not for a user's eyes.
Status WriteSort(const Search& search, JsonWriter& out);

}  // namespace manx::search::opensearch
