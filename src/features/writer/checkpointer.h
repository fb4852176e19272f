#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <future>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "features/writer/seen_ids.h"
#include "features/writer/stored_view.h"

namespace manx::features {

using StoredViews = std::span<const std::shared_ptr<StoredView>>;

// Writes the checkpoints of some views of one stream, one at a time, on a thread of their own. Only the views'
// writer uses it.
class Checkpointer {
 public:
  // `ids` may be null, and must otherwise outlive this object.
  Checkpointer(std::string stream, const StoreContext& context, SeenIds* ids);

  void NoteEvents(std::size_t count);
  // Any other change. Asks for a checkpoint, and gives the value that saved_count() has reached once that is written.
  std::uint64_t Hurry();
  [[nodiscard]] std::uint64_t saved_count() const { return saved_count_; }
  // While it is held, only those checkpoints are written that were asked for, or that memory or the tail force.
  void Hold(bool is_held) { is_held_ = is_held; }
  // True when no event has been noted for a second.
  [[nodiscard]] bool IsIdle() const;

  // Ends a checkpoint that has been written, and begins one that is due. It waits only when the tail has outrun the
  // checkpoints, so that the writer slows down rather than let memory grow.
  void Poll(StoredViews views, storage::Sequence position);

  // Returns once everything that was noted is in a checkpoint, unless it is held.
  Status SaveNow(StoredViews views, storage::Sequence position);
  // Ends the checkpoint that is being written, if any.
  void Finish();

 private:
  using SteadyTime = std::chrono::steady_clock::time_point;

  [[nodiscard]] bool TailIsFull(StoredViews views) const;
  [[nodiscard]] bool IsDue(StoredViews views) const;
  void Begin(StoredViews views, storage::Sequence position);
  Status End();

  const std::string stream_;
  const CheckpointPolicy policy_;
  SeenIds* const ids_;
  bool is_held_ = false;
  std::size_t tail_events_ = 0;
  std::size_t saving_events_ = 0;
  std::uint64_t begun_count_ = 0;
  std::uint64_t saved_count_ = 0;
  std::uint64_t wanted_count_ = 0;
  SteadyTime first_event_;
  SteadyTime last_event_;
  SteadyTime retry_at_;
  std::vector<std::shared_ptr<StoredView>> saving_views_;
  std::future<Status> saving_;  // After the views, so that it ends before they go.
  Counter& saved_;
  Counter& failed_;
  Gauge& tail_gauge_;
};

}  // namespace manx::features
