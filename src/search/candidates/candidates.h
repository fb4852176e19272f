// Thousands of a search's hits as columns, for a caller in this process that ranks them itself.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/column.h"
#include "base/time.h"
#include "search/candidates/first_by_number.h"
#include "search/dsl/sort_parser.h"
#include "search/index/directory.h"
#include "search/opensearch/times.h"
#include "search/query/query.h"
#include "search/segment/memos.h"

namespace manx::search {

class SegmentField;

namespace opensearch {
class RemoteCatalog;
}

struct CandidateSearch {
  std::string_view query;  // JSON; empty for none. With one, the best scores are taken and `sort` is not used.
  std::string_view filter;
  std::span<const SortClause> sort;
  std::uint32_t count = 1;
  Time now;
};

// A row is a hit's position in the order of the search. Used by one thread at a time. With Blocking::kNever its calls
// fail with kWouldBlock once they have together done, or foresee, about half a millisecond of work.
class Candidates {
 public:
  // A field whose values can be read. Null stands for `_id`.
  using Source = const Field*;

  static Result<Candidates> Find(const View& view, const CandidateSearch& search, Blocking blocking);
  // The same on OpenSearch. `view` is the reader's, of `index`. Call it through RemoteCatalog::WithCurrent().
  static Result<Candidates> Fetch(opensearch::RemoteCatalog& catalog, const Reader& reader, const IndexPtr& index,
                                  const View& view, const CandidateSearch& search);

  [[nodiscard]] std::size_t size() const { return places_.size(); }
  [[nodiscard]] const opensearch::Times& times() const { return times_; }

  // Nothing when the index has no such field. A text field stands for its first keyword subfield, and without one it
  // is an error.
  Result<std::optional<Source>> SourceNamed(std::string_view name);

  // Each row's least value, or null. A date is in Unix seconds. With `as_ints`, text is read as whole numbers, and is
  // null where it spells none. The source must come from the configuration: segments remember what this decodes.
  Result<Column> Values(Source source, bool as_ints);
  // Without a query every row scores 1.
  [[nodiscard]] Column Scores() const;

  // All of one row's values, spelled out.
  [[nodiscard]] std::vector<std::string> TextsOf(Source source, std::size_t row) const;
  [[nodiscard]] std::size_t ValueCount(Source source, std::size_t row) const;
  [[nodiscard]] std::uint64_t SourceBytes(std::size_t row) const;
  void Prefetch(std::size_t row) const;
  Status AppendSource(std::size_t row, Buffer& out) const;

  // Tells the index which fields served. Call it once the caller has its answer.
  void CountUses() const;

 private:
  Candidates(View view, Blocking blocking);

  static Failure In(std::string_view part, const Error& error);
  static Result<Query> QueryOf(const CandidateSearch& search, const Mapping& mapping, Blocking blocking);
  Status FindInOrder(const SortKey& key, std::uint32_t count, Blocking blocking);
  [[nodiscard]] const Segment& SegmentOf(std::size_t row) const {
    return fetched_ ? *fetched_ : *view_.segments()[places_[row].segment].segment;
  }
  // A table for each segment that holds a row.
  template <typename T, typename Make>
  Result<std::vector<const T*>> TablesOf(Source source, Memos::Key::Kind kind, const Make& make);
  Result<Column> IntsOfTexts(Source source);
  Result<Column> Texts(Source source);
  [[nodiscard]] Column Numbers(const Field& field) const;

  View view_;
  Work work_;
  Query query_{MatchAll{}};
  std::vector<DocPlace> places_;
  std::vector<float> scores_;
  std::vector<FieldId> fields_read_;

  // These are OpenSearch's hits. The segment has their ids and values, and the sources point into the replies.
  std::shared_ptr<const Segment> fetched_;
  std::vector<std::string_view> fetched_sources_;
  std::vector<std::unique_ptr<std::string>> replies_;
  opensearch::Times times_;
};

}  // namespace manx::search
