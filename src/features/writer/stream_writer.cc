#include "features/writer/stream_writer.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "base/threads.h"
#include "events/batch_codec.h"
#include "features/writer/stored_time.h"
#include "storage/log_reader.h"

namespace manx::features {
namespace {

using Backlog = RowKeeper::Backlog;

constexpr std::size_t kQueuedEventsMax = 2'000'000;
// The entities of one commit are all in memory at once. A larger batch is a commit of its own.
constexpr std::size_t kCommitEventsMax = 16384;
constexpr std::chrono::milliseconds kIdlePause{50};
// Leaves the core to requests while a sweep has time in hand.
constexpr std::chrono::milliseconds kSlicePause{1};

// Calls `use` with the batch in the fields that the view's plan was made for.
template <typename Use>
auto InFieldsOf(const StoredView& view, const events::Batch& batch, const std::vector<Field>& fields, Use use) {
  return view.fields() == fields ? use(batch) : use(events::ConvertBatch(batch, fields, view.fields()));
}

}  // namespace

StreamWriter::StreamWriter(Shared& shared, Config config, std::function<void()> on_views_built)
    : shared_(shared),
      name_(config->name),
      on_views_built_(std::move(on_views_built)),
      meter_("stream:" + name_, shared.limits.queued_max, shared.limits.queue_wait_max, shared.metrics),
      queued_gauge_(shared.metrics.GetGauge("manx_stream_queued_events", "Events that wait for their stream's writer.",
                                            {{"stream", name_}})),
      sync_seconds_(shared.metrics.GetHistogram("manx_log_commit_seconds", "Time to write and sync a group of batches.",
                                                {{"stream", name_}})),
      config_(std::move(config)) {}

StreamWriter::~StreamWriter() { Stop(); }

Result<std::unique_ptr<StreamWriter>> StreamWriter::Open(Shared& shared, const storage::Path& folder, Config config,
                                                         std::function<void()> on_views_built) {
  std::unique_ptr<StreamWriter> owned(new StreamWriter(shared, std::move(config), std::move(on_views_built)));
  StreamWriter& writer = *owned;
  MANX_ASSIGN(writer.log_, storage::Log::Open(shared.files, folder, shared.log));
  MANX_ASSIGN(writer.history_, History::Open(shared.files, folder, writer.log_->end()));
  if (writer.log_->end() > 0) shared.deletion_clock.Recall(writer.history_->facts().clock);
  MANX_ASSIGN(writer.ids_, SeenIds::Open(*shared.store, writer.name_, writer.config_->id_window));
  writer.checkpointer_ = std::make_unique<Checkpointer>(writer.name_, shared, writer.ids_.get());
  MANX_TRY(writer.ReplayIds());
  writer.views_ = std::make_unique<ViewSet>(shared, *writer.history_, *writer.checkpointer_, writer.name_,
                                            [&writer] { writer.Wake(); });
  writer.upkeep_ = std::make_unique<Upkeep>(shared, *writer.history_, *writer.log_, *writer.checkpointer_);
  writer.thread_ = std::thread(&StreamWriter::Run, &writer);
  return owned;
}

Status StreamWriter::ReplayIds() {
  MANX_TRY(history_->CheckReaches(ids_->saved_position()));
  const storage::Sequence start = std::max(ids_->saved_position(), history_->facts().first);
  for (storage::LogReader reader(shared_.files, log_->folder(), start); reader.position() < log_->end();) {
    MANX_ASSIGN(const std::string_view bytes, reader.Next());
    MANX_ASSIGN(const events::Record record, events::DecodeBatch(bytes, {}, {}));
    if (record.batch.size() > 0) MANX_TRY(PassStoredEvent(shared_.clock, std::ranges::max(record.batch.times)));
    ids_->Replay(record.batch, record.batch_key);
    checkpointer_->NoteEvents(record.batch.size());
    if (ids_->unsaved_count() >= shared_.checkpoints.unsaved_ids_max) checkpointer_->Poll({}, reader.position());
  }
  return {};
}

Status StreamWriter::Propose(Config config, Plans plans) {
  return RunAndWait([&]() -> Status {
    // What the log holds must not shrink between the check and the rebuilding.
    upkeep_->Stop();
    MANX_ASSIGN(auto orders, views_->Order(*config, plans));
    proposal_ = Proposal{std::move(config), std::move(plans), std::move(orders)};
    return {};
  });
}

void StreamWriter::Conclude(bool accepted) {
  std::ignore = RunAndWait([&] {
    if (auto proposal = std::exchange(proposal_, std::nullopt); proposal && accepted) {
      config_ = std::move(proposal->config);
      history_has_fields_ = false;
      log_->SetDiskFreeMin(shared_.disk_free_bytes_min);
      ids_->SetWindow(config_->id_window);
      views_->Change(config_, std::move(proposal->plans), std::move(proposal->orders));
    }
    return Status();
  });
}

Status StreamWriter::AwaitViews() {
  return RunAndWait([&] { return views_->AwaitBuilt(); });
}

Status StreamWriter::RunAndWait(const std::function<Status()>& task) {
  const auto packaged = std::make_shared<std::packaged_task<Status()>>(task);
  std::future<Status> result = packaged->get_future();
  {
    const std::lock_guard lock(mutex_);
    if (stopping_) return CheckRoom();
    tasks_.emplace_back([packaged] { (*packaged)(); });
  }
  wake_.notify_one();
  return result.get();
}

void StreamWriter::Wake() {
  const std::lock_guard lock(mutex_);
  tasks_.emplace_back([] {});
  wake_.notify_one();
}

Status StreamWriter::CheckRoom() const {
  if (stopping_) return Fail(ErrorCode::kUnavailable, "the stream {} is closing", Quote(name_));
  if (queue_.size() + tasks_.size() >= shared_.limits.queued_max || queued_events_ >= kQueuedEventsMax) {
    return Fail(ErrorCode::kOverloaded, "the queue of the stream {} is full; nothing was stored, so try again",
                Quote(name_));
  }
  return {};
}

void StreamWriter::Store(Config config, events::Batch batch, std::string batch_key,
                         std::function<void(Result<events::Stored>)> done) {
  std::unique_lock lock(mutex_);
  const Status room = CheckRoom();
  if (!room && !stopping_) meter_.CountRefusal();
  const auto entered =
      room.and_then([&] { return meter_.Enter(queue_.empty() ? QueueMeter::Instant() : queue_.front().entered); });
  if (!entered) {
    lock.unlock();
    return done(Failure(entered.error()));
  }
  const std::size_t count = batch.size();
  queued_events_ += count;
  queued_gauge_.Set(static_cast<std::int64_t>(queued_events_));
  queue_.push_back({std::move(config), std::move(batch), std::move(batch_key), std::move(done), count, *entered});
  lock.unlock();
  wake_.notify_one();
}

void StreamWriter::Erase(Erasure erasure, std::function<void(Status)> done) {
  std::unique_lock lock(mutex_);
  if (Status room = CheckRoom(); !room) {
    lock.unlock();
    return done(std::move(room));
  }
  tasks_.emplace_back([this, erasure = std::move(erasure), done = std::move(done)]() mutable {
    done(CommitErasure(std::move(erasure)));
  });
  lock.unlock();
  wake_.notify_one();
}

std::vector<StreamWriter::Write> StreamWriter::TakeWrites() {
  std::vector<Write> writes;
  for (std::size_t count = 0; !queue_.empty(); queue_.pop_front()) {
    count += queue_.front().sent_count;
    if (count > kCommitEventsMax && !writes.empty()) break;
    meter_.Leave(queue_.front().entered);
    queued_events_ -= writes.emplace_back(std::move(queue_.front())).sent_count;
  }
  queued_gauge_.Set(static_cast<std::int64_t>(queued_events_));
  return writes;
}

void StreamWriter::Run() {
  BecomeThread(ThreadKind::kYielding, "manx-writer");
  for (Backlog backlog = Backlog::kNone;;) {
    std::vector<Write> writes;
    std::vector<std::function<void()>> tasks;
    {
      std::unique_lock lock(mutex_);
      const auto has_work = [this] { return !queue_.empty() || !tasks_.empty(); };
      if (backlog != Backlog::kUrgent) {
        wake_.wait_for(lock, backlog == Backlog::kNone ? kIdlePause : kSlicePause,
                       [&] { return stopping_ || has_work(); });
      }
      if (stopping_ && !has_work()) return;
      writes = TakeWrites();
      tasks.swap(tasks_);
    }
    if (!writes.empty()) Commit(std::move(writes));
    for (const auto& task : tasks) task();
    backlog = Tend();
  }
}

// A batch may have been read just before a reload changed the stream's fields.
Status StreamWriter::UpdateFields(Write& write) const {
  if (write.config == config_ || write.config->fields == config_->fields) return {};
  for (const Field& field : config_->fields) {
    const auto old = std::ranges::find(write.config->fields, field.name, &Field::name);
    if (old == write.config->fields.end() || events::CheckWidening(old->type, field)) continue;
    return Fail(ErrorCode::kUnavailable, "the type of {} has just changed; nothing was stored, so try again",
                Quote(field.name));
  }
  write.batch = events::ConvertBatch(write.batch, write.config->fields, config_->fields);
  return {};
}

Status StreamWriter::LogWrites(std::span<Write> writes) {
  // All that can fail comes before the first record is staged.
  MANX_TRY(history_->RemoveFailedErasure());
  if (!history_has_fields_) {
    MANX_TRY(history_->NoteFields(config_->fields, shared_.clock.Now()));
    history_has_fields_ = true;
  }
  for (Write& write : writes) {
    MANX_ASSIGN(const auto rows, ids_->Admit(write.batch, write.batch_key));
    if (rows.size() < write.batch.size()) write.batch = write.batch.Select(rows);
    for (const auto& view : views_->tables()) {
      if (!view->table()->is_partial()) continue;
      MANX_TRY(InFieldsOf(*view, write.batch, config_->fields,
                          [&](const events::Batch& batch) { return view->Prepare(batch); }));
    }
  }
  Buffer record;
  for (Write& write : writes) {
    if (write.batch.size() == 0) continue;
    record.Clear();
    events::EncodeBatch(write.batch, config_->fields, write.batch_key, record);
    log_->Stage(record.view());
  }
  const auto start = std::chrono::steady_clock::now();
  Status committed = log_->Commit();
  sync_seconds_.Record(std::chrono::steady_clock::now() - start);
  return committed;
}

void StreamWriter::Commit(std::vector<Write> writes) {
  std::erase_if(writes, [&](Write& write) {
    const Status updated = UpdateFields(write);
    if (!updated) write.done(Failure(updated.error()));
    return !updated;
  });
  if (const Status logged = LogWrites(writes); !logged) {
    ids_->Forget();
    for (Write& write : writes) write.done(Failure(logged.error()));
    return;
  }
  ids_->Keep();
  history_->SetEnd(log_->end());
  for (Write& write : writes) {
    const std::size_t count = write.batch.size();
    if (count > 0) {
      for (const auto& view : views_->tables()) {
        InFieldsOf(*view, write.batch, config_->fields, [&](const events::Batch& batch) { view->Apply(batch); });
      }
      checkpointer_->NoteEvents(count);
    }
    write.done(events::Stored{count, write.sent_count - count});
  }
}

Status StreamWriter::CommitErasure(Erasure erasure) {
  const StoredViews views = views_->tables();
  std::vector<std::vector<std::string>> keys(views.size());
  for (std::size_t i = 0; i < views.size(); ++i) {
    MANX_ASSIGN(keys[i], views[i]->FindErased(erasure));
  }
  MANX_TRY(log_->Commit());  // A failed write that a crash brought back would count as later than the erasure.
  MANX_ASSIGN(const auto stored, history_->AddErasure(std::move(erasure)));
  for (std::size_t i = 0; i < views.size(); ++i) views[i]->Erase(*stored, keys[i]);
  return {};
}

// A write drops the tiles that the clock says are old. Where the log no longer has their events, the last checkpoint is
// the only way back from a wrong clock.
void StreamWriter::HoldCheckpointsAfterJump() {
  checkpointer_->Hold(!shared_.deletion_clock.Now() && history_->facts().first > 0);
}

Backlog StreamWriter::Tend() {
  if (views_->Tend()) on_views_built_();
  Backlog backlog = Backlog::kNone;
  for (const auto& view : views_->tables()) backlog = std::max(backlog, view->Tend());
  if (!proposal_ && views_->is_settled() && upkeep_->Tend(*config_, views_->tables()))
    backlog = std::max(backlog, Backlog::kCanWait);
  if (checkpointer_->IsIdle()) log_->Seal();
  HoldCheckpointsAfterJump();
  checkpointer_->Poll(views_->tables(), log_->end());
  return backlog;
}

void StreamWriter::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  if (!thread_.joinable()) return;
  thread_.join();
  upkeep_->Stop();
  views_->Stop();
}

Status StreamWriter::Close() {
  Stop();
  log_->Seal();
  HoldCheckpointsAfterJump();
  return checkpointer_->SaveNow(views_->tables(), log_->end());
}

}  // namespace manx::features
