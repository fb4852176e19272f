// Writes hits as OpenSearch shows them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "base/json_writer.h"
#include "base/result.h"
#include "search/collect/collect.h"
#include "search/fetch/fetch_budget.h"
#include "search/fetch/fetched_hit.h"
#include "search/fetch/source_filter.h"
#include "search/highlight/highlighter.h"

namespace manx::search {

struct HighlightedField {
  const Field* field = nullptr;
  HighlightOptions options;
  std::shared_ptr<const Query> query;  // In place of the search's.
};

struct HitOptions {
  SourceFilter source;
  bool version = false;
  bool seq_no = false;
};

// With the shortest digits that read back as the same float; NaN is null.
void WriteScore(float score, JsonWriter& out);

// Used by one thread at a time. What it is given must outlive it.
class HitWriter {
 public:
  // Write() fails once `out` has over `bytes_max`, and as FetchBudget does.
  HitWriter(std::span<const Target> targets, const HitOptions& options, std::size_t bytes_max, Blocking blocking);

  void Highlight(std::uint32_t target, std::span<const HighlightedField> fields);

  // Appends a JSON array.
  Status Write(std::span<const FoundHit> hits, Buffer& out);
  Status Write(std::span<const FetchedHit> hits, Buffer& out);

 private:
  struct Marker {
    std::uint32_t target;
    const Field* field;
    Highlighter highlighter;
  };

  template <typename Hit>
  Status WriteAll(std::span<const Hit> hits, Buffer& out);
  Status WriteHit(const FoundHit& hit, Buffer& out);
  Status WriteHit(const FetchedHit& hit, Buffer& out);
  Status WriteContent(const FoundHit& hit, const Segment& segment, JsonWriter& json, Buffer& out);
  // From the source in `scratch_`.
  Status WriteParts(std::uint32_t target, JsonWriter& json, Buffer& out);

  const std::span<const Target> targets_;
  const HitOptions& options_;
  const std::size_t bytes_max_;
  FetchBudget budget_;
  std::vector<Marker> markers_;
  Buffer scratch_;
};

}  // namespace manx::search
