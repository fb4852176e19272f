// Lists of changes as they are stored, in the data folder and in PostgreSQL alike (docs/storage.md).
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "access/graph.h"

namespace manx::access {

// A record is this byte, and then PutChange() for each change.
inline constexpr char kChangesKind = 1;

Buffer EncodeRecord(std::span<const Change> changes);
// On a failure, `visit` has seen the changes before the damage.
Status VisitRecord(std::string_view record, const std::function<void(const Change&)>& visit);
// Into a graph that has no readers.
Status LoadRecord(std::string_view record, Graph& graph);

// Records of a few megabytes each, that rebuild `graph`.
std::vector<std::string> EncodeGraph(const Graph& graph);

}  // namespace manx::access
