#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "base/bitmap.h"
#include "base/metrics.h"
#include "base/result.h"
#include "search/index/snapshot.h"
#include "search/permissions.h"

namespace manx::search {

class Sight;
class SightCache;

struct VisibleSegment {
  const Segment* segment = nullptr;
  const Bitmap* visible = nullptr;  // Live and permitted. Null when that is every document of the segment.
  std::uint32_t visible_count = 0;
  const Sight* counted = nullptr;  // The documents that BM25's statistics count. Null for all, deleted ones too.
};

// The documents of a snapshot that one caller may see. Every read takes one, and only ViewMaker makes them. Cheap to
// copy; it keeps what it points to alive.
class View {
 public:
  [[nodiscard]] const Snapshot& snapshot() const { return *state_->snapshot; }
  // One for each of the snapshot's.
  [[nodiscard]] const std::vector<VisibleSegment>& segments() const { return state_->segments; }
  // Whether it is a user's: then nothing in the answer may depend on other documents, live or deleted.
  [[nodiscard]] bool restricted() const { return state_->restricted; }
  // The user's, as they were when it was made. Null unless it is restricted.
  [[nodiscard]] const std::shared_ptr<const Bitmap>& containers() const { return state_->containers; }

 private:
  friend class ViewMaker;

  struct State {
    std::shared_ptr<const Snapshot> snapshot;
    std::vector<VisibleSegment> segments;
    bool restricted = false;
    std::shared_ptr<const Bitmap> containers;
    std::vector<std::shared_ptr<const Sight>> sights;
  };

  explicit View(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

// Safe to call from any thread.
class ViewMaker {
 public:
  // `permissions` must outlive it. Users' bitmaps and statistics are kept, up to `cache_bytes_max`.
  ViewMaker(const Permissions& permissions, std::size_t cache_bytes_max, Metrics& metrics);
  ~ViewMaker();

  // Fails with kSecurity when this caller may not read this index.
  Result<View> Make(std::shared_ptr<const Snapshot> snapshot, const Caller& caller, Blocking blocking);

  [[nodiscard]] const Permissions& permissions() const { return permissions_; }

 private:
  const Permissions& permissions_;
  std::unique_ptr<SightCache> cache_;
};

}  // namespace manx::search
