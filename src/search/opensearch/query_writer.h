// Writes a compiled query in OpenSearch's DSL. Nothing of a request's own JSON is passed on.
//
// Which documents match never depends on other documents. OpenSearch picks the `max_expansions` terms of a fuzzy word
// or a phrase's prefix from the whole index, where hidden terms would crowd out visible ones. So every expansion
// matches here, and the limit decides only which ones score.
#pragma once

#include <cstdint>

#include "base/json_writer.h"
#include "base/result.h"
#include "search/mapping/mapping.h"
#include "search/query/query.h"

namespace manx::search::opensearch {

// `query` was compiled against `mapping`. Its expansions stop short of making it more than `clauses_max` clauses.
Status WriteQuery(const Query& query, const Mapping& mapping, std::size_t clauses_max, JsonWriter& out);

// A number in the form in which a segment keeps it, as JSON. A date is in milliseconds, and a boolean 0 or 1.
void WriteStored(FieldType type, std::int64_t stored, JsonWriter& out);

}  // namespace manx::search::opensearch
