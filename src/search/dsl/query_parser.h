// OpenSearch's query DSL, compiled against one index's mapping.
#pragma once

#include <cstddef>
#include <string_view>

#include "base/result.h"
#include "base/time.h"
#include "search/query/query.h"

namespace simdjson::dom {
class element;
}

namespace manx::search {

class Mapping;

inline constexpr std::size_t kClausesMax = 1024;
inline constexpr std::size_t kQueryDepthMax = 20;  // Of queries that hold others.
inline constexpr std::size_t kTermsMax = 65'536;

// `query` is what stands under a request's "query" key; `now` is what date math starts from. Whatever is not supported
// fails with an error that names it. The result refers to neither argument.
Result<Query> ParseQuery(const simdjson::dom::element& query, const Mapping& mapping, Time now,
                         Blocking blocking = Blocking::kAllowed);

// The same from text. It ends the life of the calling thread's last ParseJson() result.
Result<Query> ParseQueryText(std::string_view query, const Mapping& mapping, Time now,
                             Blocking blocking = Blocking::kAllowed);

}  // namespace manx::search
