// The parts of an Aggregator: a tree with one node for each aggregation. A node serves all of its parent's buckets at
// once, and gets documents in batches, each with the number of the bucket that it fell into.
#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "search/collect/aggregator.h"
#include "search/collect/spelling.h"
#include "search/segment/segment.h"

namespace manx::search::aggregate {

// The owner of what stands under a bucket that no document fell into.
inline constexpr std::uint32_t kEmptyBucket = std::numeric_limits<std::uint32_t>::max();

struct Row {
  DocId doc;
  std::uint32_t owner;  // 0 at the top.
};

// The limits of one search's aggregations. Once one is passed, every method returns false, and the nodes stop.
class Budget {
 public:
  explicit Budget(Blocking blocking) : blocking_(blocking) {}

  // A step is about 5 nanoseconds.
  bool Work(std::uint64_t steps);
  // For work that depends on hidden documents too: it may move a search to the pool, but never fails it.
  bool Delay(std::uint64_t steps);
  bool Hold(std::uint64_t cells);
  bool ShowBucket();

  [[nodiscard]] const Status& status() const { return status_; }

 private:
  const Blocking blocking_;
  std::uint64_t steps_ = 0;
  std::uint64_t delay_ = 0;
  std::uint64_t cells_ = 0;
  std::uint64_t buckets_ = 0;
  Status status_;
};

// A document's values as int64 that mean the same in every segment: numbers as they are stored, and keywords by a
// number of this object's choice.
class Values {
 public:
  enum class Keywords : std::uint8_t { kNumbered, kHashed, kCounted };

  Values(const Aggregation& plan, Keywords keywords, Budget& budget);

  void Enter(std::uint32_t target, const Segment& segment);

  // Calls `visit` with a row, one of its values, and whether that is its first. Numbers come in rising order.
  template <typename Visit>
  void ForEach(std::span<const Row> rows, Visit visit) {
    if (field_ == nullptr || !field_->column().dense()) {
      for (const Row& row : rows) {
        bool is_first = true;
        ForEach(row.doc, [&](std::int64_t value) { visit(row, value, std::exchange(is_first, false)); });
      }
      return;
    }
    const PackedNumbers column = field_->column().values();  // A copy stays in registers.
    for (const Row& row : rows) {
      const std::int64_t value = column[row.doc];
      visit(row, translates_ ? KeyOfOrdinal(static_cast<std::uint32_t>(value)) : value, true);
    }
  }

  template <typename Visit>
  void ForEach(DocId doc, Visit visit) {
    const ValueColumn::Range range = field_ == nullptr ? ValueColumn::Range{0, 0} : field_->column().RangeOf(doc);
    if (range.empty()) {
      if (has_missing_) visit(missing_);
      return;
    }
    if (range.size() > 1 && !budget_.Work(range.size())) return;
    for (std::uint64_t index = range.begin; index < range.end; ++index) {
      const std::int64_t value = field_->column().values()[index];
      visit(translates_ ? KeyOfOrdinal(static_cast<std::uint32_t>(value)) : value);
    }
  }

  // Of a kNumbered keyword.
  [[nodiscard]] const std::string& TextOf(std::int64_t key) const { return texts_[static_cast<std::size_t>(key) - 1]; }

 private:
  std::int64_t KeyOfOrdinal(std::uint32_t ordinal) {
    return ordinal < keys_.size() && keys_[ordinal] != 0 ? keys_[ordinal] : Translate(ordinal);
  }
  std::int64_t Translate(std::uint32_t ordinal);
  std::int64_t KeyOfText(std::string_view text);

  const Aggregation& plan_;
  const Keywords keywords_;
  Budget& budget_;
  const bool translates_;
  const bool has_missing_;
  std::int64_t missing_ = 0;
  const SegmentField* field_ = nullptr;
  std::vector<std::int64_t> keys_;  // By the segment's ordinals; 0 for one not yet met.
  std::deque<std::string> texts_;
  std::unordered_map<std::string_view, std::int64_t> numbers_;
  Buffer term_;
};

class Node {
 public:
  virtual ~Node() = default;

  virtual void Enter(std::uint32_t target, const Segment& segment) = 0;
  virtual void Add(std::span<const Row> rows) = 0;

  // These come after the last Add().
  virtual void WriteMembers(std::uint32_t owner, JsonWriter& out) = 0;
  // A metric's value, to order buckets by. Of no values, as in OpenSearch, the least and the greatest are infinite and
  // the mean is NaN.
  [[nodiscard]] virtual double Value(std::uint32_t /*owner*/, Statistic /*statistic*/) const { return 0; }
};

struct Shared {
  std::span<const Target> targets;
  Budget budget;
};

// Aggregations side by side.
class Nodes {
 public:
  Nodes(std::span<const Aggregation> plans, Shared& shared);

  [[nodiscard]] bool empty() const { return nodes_.empty(); }
  [[nodiscard]] const Node& operator[](std::size_t index) const { return *nodes_[index]; }

  void Enter(std::uint32_t target, const Segment& segment);
  void Add(std::span<const Row> rows);
  void WriteMembers(std::uint32_t owner, JsonWriter& out);

 private:
  std::span<const Aggregation> plans_;
  Budget& budget_;
  std::vector<std::unique_ptr<Node>> nodes_;
};

std::unique_ptr<Node> MakeNode(const Aggregation& plan, const TermsAggregation& terms, Shared& shared);
std::unique_ptr<Node> MakeNode(const Aggregation& plan, const RangeAggregation& ranges, Shared& shared);
std::unique_ptr<Node> MakeNode(const Aggregation& plan, const DateHistogramAggregation& histogram, Shared& shared);
std::unique_ptr<Node> MakeNode(const Aggregation& plan, const StatsAggregation& stats, Shared& shared);
std::unique_ptr<Node> MakeNode(const Aggregation& plan, const CardinalityAggregation& cardinality, Shared& shared);

// Floats and doubles are both stored as the SortableBits() of a double; a float has been rounded to a float first.
inline double AsDouble(FieldType type, std::int64_t stored) {
  return IsReal(type) ? FromSortableBits(stored) : static_cast<double>(stored);
}

}  // namespace manx::search::aggregate
