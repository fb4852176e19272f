#include "features/writer/view_builder.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/threads.h"
#include "events/batch_codec.h"
#include "features/tiles/reshape.h"
#include "features/writer/stored_time.h"
#include "storage/log_reader.h"

namespace manx::features {
namespace {

constexpr storage::Sequence kRecordsPerRoomCheck = 64;

Failure Stopped() { return Fail(ErrorCode::kUnavailable, "stopped"); }

}  // namespace

void BuildProgress::Set(storage::Sequence done, storage::Sequence total) {
  const std::lock_guard lock(mutex_);
  done_ = done;
  total_ = total;
  gauge_.Set(static_cast<std::int64_t>(total == 0 ? 100 : 100 * done / total));
}

void BuildProgress::Fail(std::string message) {
  const std::lock_guard lock(mutex_);
  failure_ = std::move(message);
}

std::string BuildProgress::Text() const {
  const std::lock_guard lock(mutex_);
  if (!failure_.empty()) return fmt::format("could not be rebuilt, and a reload will try again: {}", failure_);
  return fmt::format("is being rebuilt from the log: {}% done ({} of {} batches); try again",
                     total_ == 0 ? 0 : 100 * done_ / total_, done_, total_);
}

ViewBuilder::ViewBuilder(Shared& shared, const History& history, std::shared_ptr<const events::StreamConfig> stream,
                         std::vector<ViewOrder> orders, std::function<void()> on_done)
    : shared_(shared),
      history_(history),
      stream_(std::move(stream)),
      orders_(std::move(orders)),
      progress_(std::make_shared<BuildProgress>(shared.metrics.GetGauge(
          "manx_rebuild_percent", "How far the rebuilding of a stream's views has come; 100 when there is none.",
          {{"stream", stream_->name}}))) {
  progress_->Set(0, std::max<storage::Sequence>(history.end() - history.facts().first, 1));
  thread_ = std::async(std::launch::async, [this, on_done = std::move(on_done)] {
    BecomeThread(ThreadKind::kWorker, "manx-rebuild");
    Status built = Build();
    is_done_ = true;
    on_done();
    return built;
  });
}

ViewBuilder::~ViewBuilder() {
  stop_.request_stop();
  if (thread_.valid()) thread_.wait();
}

Status ViewBuilder::Build() {
  for (const ViewOrder& order : orders_) MANX_TRY(OpenView(order));
  Checkpointer checkpointer(stream_->name, shared_, nullptr);
  MANX_TRY(CatchUp(&checkpointer));
  // A new table must be whole on disk before the one that it replaces is deleted.
  if (!std::ranges::all_of(orders_, &ViewOrder::reopens_source)) {
    checkpointer.Hurry();
    MANX_TRY(checkpointer.SaveNow(built_.views, 0));
  }
  // What arrived meanwhile, so that little is left for the log's writer.
  for (int round = 0; round < 3; ++round) MANX_TRY(CatchUp(&checkpointer));
  checkpointer.Finish();
  return {};
}

Result<ViewBuilder::Built> ViewBuilder::Finish() {
  MANX_TRY(thread_.get());
  MANX_TRY(CatchUp(nullptr));
  progress_->Set(0, 0);
  return std::move(built_);
}

// A new table must not take the room that is kept for events.
Status ViewBuilder::CheckRoom() const {
  if (std::ranges::all_of(orders_, &ViewOrder::reopens_source)) return {};
  MANX_ASSIGN(const std::uint64_t free_bytes, history_.files().FreeBytes(history_.folder()));
  if (free_bytes >= shared_.disk_free_bytes_min) return {};
  return Fail(ErrorCode::kNoSpace, "the disk has {} bytes free, which is under disk_free_min", free_bytes);
}

Status ViewBuilder::OpenView(const ViewOrder& order) {
  const Layout layout = Layout::Of(*order.plan);
  Progress progress{.position = history_.facts().first};
  std::string prefix;
  std::unique_ptr<NewAggregates>& new_aggregates = new_aggregates_.emplace_back();
  if (order.reopens_source && order.source) {
    prefix = order.source->prefix;
    // An earlier builder may have saved it again since the order was made.
    MANX_ASSIGN(const auto saved, LoadProgress(*shared_.store, prefix));
    progress = saved.value_or(progress);
  } else {
    MANX_ASSIGN(prefix, AddTable(*shared_.store, stream_->name, layout));
    if (order.source) {
      MANX_ASSIGN(progress, Inherit(*order.source, layout, prefix));
      ViewConfig view = order.plan->view;
      const auto sources = layout.SourcesIn(order.source->layout);
      for (std::size_t i = 0; i < sources.size(); ++i) {
        if (sources[i]) view.aggregates[i].since = Time::max();
      }
      new_aggregates = std::make_unique<NewAggregates>(std::move(view));
    }
  }
  built_.views.push_back(
      std::make_shared<StoredView>(shared_, order.plan, stream_->fields, std::move(prefix), progress));
  return built_.views.back()->Load(stop_.get_token());
}

// The source may be in use, and gain checkpoints. One scan sees one of them, with its progress first.
Result<Progress> ViewBuilder::Inherit(const StoredTable& source, const Layout& layout,
                                      const std::string& prefix) const {
  const bool inherits_all =
      std::ranges::all_of(layout.SourcesIn(source.layout), [](const auto& each) { return each.has_value(); });
  Reshaper reshaper(source.layout, layout);
  MANX_ASSIGN(const auto batch, shared_.store->NewBatch());
  Progress progress;
  std::string key = prefix;
  MANX_TRY(shared_.store->Scan(source.prefix, [&](std::string_view stored_key, std::string_view value) -> Result<bool> {
    if (stop_.stop_requested()) return Stopped();
    stored_key.remove_prefix(source.prefix.size());
    if (stored_key.empty()) {
      progress = DecodeProgress(value);
      progress.inherited_position = progress.position;
      if (!inherits_all) progress.position = history_.facts().first;
      MANX_TRY(batch->Put(prefix, EncodeProgress(progress)));
    } else {
      MANX_ASSIGN(const EntityRef entity, Entity::Load(stored_key, value));
      MANX_TRY(
          batch->Put(key.replace(prefix.size(), key.size(), stored_key), reshaper.Reshape(*entity.get())->state()));
    }
    return true;
  }));
  MANX_TRY(batch->Commit());
  return progress;
}

// An erasure that a table has not undergone came after all that the table holds. So it can be applied at once, if the
// records before it are then read without the erased entities.
Status ViewBuilder::CatchUpErasures() {
  std::uint64_t known = std::numeric_limits<std::uint64_t>::max();
  for (const auto& view : built_.views) known = std::min(known, view->progress().erasures);
  const auto erasures = history_.WithTombstones([&](const Tombstones& tombstones) {
    const auto& all = tombstones.erasures();
    return std::vector(std::ranges::lower_bound(all, known, {}, &Erasure::number), all.end());
  });
  for (const auto& erasure : erasures) {
    for (const auto& view : built_.views) {
      if (erasure->number < view->progress().erasures) continue;
      MANX_ASSIGN(const auto keys, view->FindErased(*erasure));
      view->Erase(*erasure, keys);
    }
  }
  return {};
}

Status ViewBuilder::CatchUp(Checkpointer* checkpointer) {
  const storage::Sequence end = history_.end();
  MANX_TRY(CatchUpErasures());
  storage::Sequence position = end;
  std::vector<bool> wanted(stream_->fields.size());
  for (const auto& view : built_.views) {
    position = std::min(position, view->progress().position);
    MarkFieldsRead(view->plan().view, wanted);
  }
  const storage::Sequence start = start_.value_or(position);
  start_ = start;
  for (storage::LogReader reader(history_.files(), history_.folder(), position); position < end; ++position) {
    if (stop_.stop_requested()) return Stopped();
    MANX_ASSIGN(const std::string_view bytes, reader.Next());
    MANX_ASSIGN(const events::Record record, events::DecodeBatch(bytes, stream_->fields, wanted));
    MANX_TRY(ApplyRecord(record.batch, position));
    progress_->Set(position - start, history_.end() - start);
    if (checkpointer == nullptr) continue;
    if ((position - start) % kRecordsPerRoomCheck == 0) MANX_TRY(CheckRoom());
    checkpointer->NoteEvents(record.batch.size());
    checkpointer->Poll(built_.views, 0);
  }
  return {};
}

Status ViewBuilder::ApplyRecord(const events::Batch& batch, storage::Sequence sequence) {
  if (batch.size() > 0) MANX_TRY(PassStoredEvent(shared_.clock, std::ranges::max(batch.times)));
  built_.replayed_events += batch.size();
  for (std::size_t i = 0; i < built_.views.size(); ++i) {
    StoredView& view = *built_.views[i];
    if (view.progress().position != sequence) continue;
    const auto surviving = history_.WithTombstones([&](const Tombstones& tombstones) {
      return tombstones.Surviving(batch, stream_->fields, sequence, KeyNames(view.plan().view));
    });
    const events::Batch& counted = surviving ? *surviving : batch;
    MANX_TRY(view.Prepare(counted));
    view.Apply(counted, sequence < view.progress().inherited_position ? &new_aggregates_[i]->cells : nullptr);
    view.KeepBudget();
  }
  return {};
}

}  // namespace manx::features
