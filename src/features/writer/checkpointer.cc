#include "features/writer/checkpointer.h"

#include <algorithm>
#include <utility>

#include "base/logging.h"
#include "base/threads.h"

namespace manx::features {
namespace {

using Pressure = StoredView::Pressure;

constexpr std::chrono::seconds kRetryPause{10};

bool AnyReaches(StoredViews views, Pressure pressure) {
  return std::ranges::any_of(views, [&](const auto& view) { return view->pressure() >= pressure; });
}

}  // namespace

Checkpointer::Checkpointer(std::string stream, const StoreContext& context, SeenIds* ids)
    : stream_(std::move(stream)),
      policy_(context.checkpoints),
      ids_(ids),
      saved_(context.metrics.GetCounter("manx_checkpoints_total", "Checkpoints written.", {{"stream", stream_}})),
      failed_(context.metrics.GetCounter("manx_checkpoint_failures_total", "Checkpoints that failed.",
                                         {{"stream", stream_}})),
      tail_gauge_(context.metrics.GetGauge("manx_log_tail_events", "Events that a restart would replay.",
                                           {{"stream", stream_}})) {}

void Checkpointer::NoteEvents(std::size_t count) {
  last_event_ = std::chrono::steady_clock::now();
  if (tail_events_ == 0) first_event_ = last_event_;
  tail_events_ += count;
  if (ids_ != nullptr) tail_gauge_.Set(static_cast<std::int64_t>(tail_events_ + saving_events_));
}

std::uint64_t Checkpointer::Hurry() { return wanted_count_ = begun_count_ + 1; }

bool Checkpointer::IsIdle() const { return std::chrono::steady_clock::now() - last_event_ >= std::chrono::seconds(1); }

bool Checkpointer::TailIsFull(StoredViews views) const {
  return tail_events_ >= policy_.tail_events_max ||
         (ids_ != nullptr && ids_->unsaved_count() >= policy_.unsaved_ids_max) ||
         AnyReaches(views, Pressure::kMustSave);
}

bool Checkpointer::IsDue(StoredViews views) const {
  const SteadyTime now = std::chrono::steady_clock::now();
  if (now < retry_at_) return false;
  if (wanted_count_ > saved_count_ || AnyReaches(views, Pressure::kShouldSave)) return true;
  if (tail_events_ == 0) return false;
  if (is_held_) return TailIsFull(views);
  std::size_t changed = 0;
  for (const auto& view : views) changed += view->changed_count();
  return tail_events_ >= std::max(policy_.tail_events_min, policy_.events_per_entity * changed) || TailIsFull(views) ||
         now - first_event_ >= policy_.age_max ||
         (now - last_event_ >= policy_.idle && tail_events_ >= policy_.idle_tail_events_min);
}

void Checkpointer::Finish() {
  if (!saving_.valid()) return;
  if (const Status saved = End(); !saved) {
    LogWarning("a checkpoint of {} failed, and will be tried again; the log still has every event: {}", stream_,
               saved.error().message);
  }
}

void Checkpointer::Poll(StoredViews views, storage::Sequence position) {
  if (saving_.valid() && !TailIsFull(views) && saving_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    return;
  Finish();
  if (IsDue(views)) Begin(views, position);
}

Status Checkpointer::SaveNow(StoredViews views, storage::Sequence position) {
  Finish();
  if ((tail_events_ == 0 || is_held_) && wanted_count_ <= saved_count_) return {};
  Begin(views, position);
  return End();
}

void Checkpointer::Begin(StoredViews views, storage::Sequence position) {
  std::vector<std::function<Status()>> parts;
  saving_views_.assign(views.begin(), views.end());
  for (const auto& view : views) parts.push_back(view->BeginSave());
  if (ids_ != nullptr) parts.push_back(ids_->BeginSave(std::max(position, ids_->saved_position())));
  saving_events_ = std::exchange(tail_events_, 0);
  ++begun_count_;
  saving_ = std::async(std::launch::async, [parts = std::move(parts)]() -> Status {
    // The writer waits for it when the tail or the memory is full, and so do a change of tables and a shutdown.
    BecomeThread(ThreadKind::kWorker, "manx-checkpoint");
    for (const auto& part : parts) MANX_TRY(part());
    return {};
  });
}

Status Checkpointer::End() {
  Status saved = saving_.get();
  for (const auto& view : std::exchange(saving_views_, {})) view->EndSave(saved.has_value());
  (saved ? saved_ : failed_).Add();
  if (saved) {
    saved_count_ = begun_count_;
  } else {
    // What it held goes back into the tail.
    tail_events_ += saving_events_;
    retry_at_ = std::chrono::steady_clock::now() + kRetryPause;
  }
  saving_events_ = 0;
  if (ids_ != nullptr) {
    ids_->EndSave(saved.has_value());
    tail_gauge_.Set(static_cast<std::int64_t>(tail_events_));
  }
  return saved;
}

}  // namespace manx::features
