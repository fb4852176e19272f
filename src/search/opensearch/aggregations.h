// Aggregations on OpenSearch. They are asked for by their numbers and with raw values, and the answer is written
// again with the request's names and formats.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/json_writer.h"
#include "base/result.h"
#include "search/collect/aggregation.h"

namespace manx::search::opensearch {

// A field's name that no index maps.
inline constexpr std::string_view kNoField = "\uFDD0";

Failure TooManyBuckets();

// With `min_doc_count` 0, OpenSearch lists the terms of the whole index, hidden or not. So a search of all that the
// caller may see first finds the keys of each such aggregation, which is then confined to them.
class VisibleKeys {
 public:
  struct List {
    Buffer json;
    std::size_t count = 0;
  };

  // `plans` must outlive it.
  explicit VisibleKeys(std::span<const Aggregation> plans);

  [[nodiscard]] bool needed() const { return !plans_.empty(); }
  // The "aggs" object of that search, and the "aggregations" of its answer.
  void WriteRequest(JsonWriter& out) const;
  Status Read(std::string_view answer);

  // Null when the plan needs none or has no key.
  [[nodiscard]] const List* Of(const Aggregation& plan) const;

 private:
  void Gather(std::span<const Aggregation> plans);

  std::vector<const Aggregation*> plans_;
  std::map<const Aggregation*, List> keys_;
};

// The "aggs" object of a request.
Status WriteAggregations(std::span<const Aggregation> plans, const VisibleKeys& keys, JsonWriter& out);

// The "aggregations" object for the caller, from OpenSearch's.
Status RewriteAggregations(std::span<const Aggregation> plans, std::string_view answer, JsonWriter& out);

}  // namespace manx::search::opensearch
