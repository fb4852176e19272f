// A query runs over a segment as a tree of scorers, a window of documents at a time. In each window a parent lets its
// cheapest children find candidates, and probes the others with them.
//
// A floor is the score to beat. Each parent passes on its own, less the most that the other children could add; so a
// term skips the blocks that cannot matter, however deep it stands. Scores are never negative. They are added as
// doubles, which for floats is all but exact, so a score does not depend on which child went first.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "base/bitmap.h"
#include "search/query/batch.h"
#include "search/query/work.h"
#include "search/segment/segment.h"

namespace manx::search {

// Every match beats it.
inline constexpr float kNoFloor = -1;

// What the scorers of one segment share.
struct Scope {
  const Segment& segment;
  std::uint32_t number;   // In View::segments().
  const Bitmap* visible;  // Null for all.
  std::uint32_t visible_count;
  Work& work;
  std::uint64_t visited = 0;
  std::uint32_t leaves = 0;
};

// Each call of Find() or Probe() must lie past the one before, and Bound() not before the last of them.
class Scorer {
 public:
  explicit Scorer(Scope& scope) : scope_(scope) {}
  Scorer(const Scorer&) = delete;
  Scorer& operator=(const Scorer&) = delete;
  virtual ~Scorer() = default;

  // About how many documents Find() would read in the whole segment. It may fall as the scorer learns.
  [[nodiscard]] virtual std::uint64_t Cost() const = 0;
  // Whether a probe may read positions, and so should come after the others.
  [[nodiscard]] virtual bool Slow() const { return false; }

  // No match from `begin` to below `end` scores more.
  virtual float Bound(DocId begin, DocId end) = 0;
  // Appends the visible matches there that score above `floor`, in rising order. The range is at most kWindowMax wide.
  virtual void Find(DocId begin, DocId end, float floor, Batch& out) = 0;
  // The same among `docs`, which are visible, rising, and at least one. It appends their places in `docs`.
  virtual void Probe(std::span<const DocId> docs, float floor, Batch& out) = 0;

  // These do not move the scorer.
  // The number of visible matches, or any number from `enough` up to it. Nothing when only Find() can tell.
  virtual std::optional<std::uint64_t> QuickCount(std::uint64_t enough);
  // So many visible matches are known without any reading.
  [[nodiscard]] virtual std::uint32_t KnownCount() const { return 0; }
  // Whether MarkAll() may be called. That adds the matches, visible or not, to a Bitmap of the segment's size.
  [[nodiscard]] virtual bool Markable() const { return false; }
  virtual void MarkAll(Bitmap& /*docs*/) {}

 protected:
  [[nodiscard]] Scope& scope() const { return scope_; }
  [[nodiscard]] Work& work() const { return scope_.work; }
  [[nodiscard]] std::uint32_t CountVisible(const Bitmap& docs) const;

 private:
  Scope& scope_;
};

// Null stands for a scorer that matches nothing.
using ScorerPtr = std::unique_ptr<Scorer>;

// A floor for one part of a sum whose other parts add up to at most `others`. It allows for rounding.
inline float FloorOfPart(float floor, double others) {
  if (floor < 0 || others == 0) return floor;
  const double rest = floor * (1 - 1e-6) - others * (1 + 1e-6);
  return rest < 0 ? kNoFloor : static_cast<float>(rest);
}

}  // namespace manx::search
