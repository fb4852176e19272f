#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "events/batch.h"
#include "features/tiles/entity.h"
#include "features/tiles/partial_layout.h"
#include "features/tiles/plan.h"

namespace manx::features {

// What each event of a batch adds to its entity, worked out an aggregate at a time. One thread uses it.
class EventCells {
 public:
  // The plan must outlive this object.
  explicit EventCells(const Plan& plan);

  // Takes the events in [begin, end), or with `partials` the partial tiles. The batch must outlive their use.
  void Compute(const events::Batch& batch, std::size_t begin, std::size_t end, const PartialLayout* partials = nullptr);

  // An event is named by its row in the batch.
  [[nodiscard]] const events::Batch& batch() const { return *batch_; }
  [[nodiscard]] Cells Of(std::uint32_t event) const {
    return Cells{slots_.data(), values_.data()}.Slice(starts_[event - begin_], ends_[event - begin_]);
  }
  [[nodiscard]] bool FeedsSummary(std::uint32_t event, std::size_t summary) const {
    return feeds_summary_[(event - begin_) * plan_.summary_count + summary] != 0;
  }

 private:
  void SelectEvents(std::size_t aggregate, std::size_t end);
  void AddCells(std::size_t aggregate, const PartialLayout* partials);
  void Add(std::uint32_t event, Slot slot, std::uint64_t value) {
    const std::uint32_t cell = ends_[event - begin_]++;
    slots_[cell] = slot;
    values_[cell] = value;
  }

  const Plan& plan_;
  std::vector<std::size_t> first_with_same_where_;  // By aggregate.
  const events::Batch* batch_ = nullptr;
  std::size_t begin_ = 0;
  std::vector<std::vector<std::uint32_t>> selected_;  // By aggregate: the events that pass its `where`.
  std::vector<std::uint32_t> starts_;
  std::vector<std::uint32_t> ends_;
  std::vector<Slot> slots_;
  std::vector<std::uint64_t> values_;
  std::vector<std::uint8_t> feeds_summary_;
};

}  // namespace manx::features
