// The way of a write: the queue, the log, the buffer.
#include <algorithm>
#include <future>
#include <utility>

#include "base/logging.h"
#include "search/fault.h"
#include "search/index/index_state.h"
#include "search/index/write_batch.h"
#include "search/mapping/mapping.h"

namespace manx::search {
namespace {

constexpr std::size_t kQueuedJobsMax = 10'000;
constexpr std::size_t kWaitersMax = 1000;  // One more brings the refresh at once.
// The owner looks for due refreshes this often, or more.
constexpr std::chrono::milliseconds kRefreshLead{100};

std::size_t QueuedBytes(std::span<const Write> writes) {
  std::size_t bytes = writes.size_bytes();
  for (const Write& write : writes) bytes += write.id.size() + write.source.size() + write.upsert.size();
  return bytes;
}

}  // namespace

void LocalIndex::Submit(std::span<const Write> writes, RefreshPolicy refresh, WritesDone done) {
  State& state = *state_;
  const std::size_t bytes = QueuedBytes(writes);
  std::unique_lock lock(state.queue_mutex);
  if (!state.queue.empty() &&
      (state.queued_bytes + bytes > state.options.queued_bytes_max || state.queue.size() >= kQueuedJobsMax)) {
    lock.unlock();
    done(WriteResults(
        writes.size(),
        Refuse(kRejected, "too many writes wait for the index [{}] (search.queued_bytes_max); try again", name())));
    return;
  }
  state.queue.push_back({writes, refresh, std::move(done)});
  state.queued_bytes += bytes;
  if (std::exchange(state.queue_runs, true)) return;
  lock.unlock();
  state.RunQueue();
}

WriteResults LocalIndex::Apply(std::span<const Write> writes, RefreshPolicy refresh) {
  const auto results = std::make_shared<std::promise<WriteResults>>();
  Submit(writes, refresh, [results](WriteResults done) { results->set_value(std::move(done)); });
  return results->get_future().get();
}

// Running out of memory halfway through a batch ends the process: only the log then knows what the index holds.
void LocalIndex::State::RunQueue() noexcept {  // NOLINT(bugprone-exception-escape)
  const std::shared_ptr<State> self = shared_from_this();
  do {
    std::unique_lock queue_lock(queue_mutex);
    std::vector<Job> jobs = std::exchange(queue, {});
    queued_bytes = 0;
    queue_lock.unlock();

    std::unique_lock write_lock(write_mutex);
    RunJobs(jobs);
    bool refreshes_now = false;
    std::vector<Job> answered;
    for (Job& job : jobs) {
      refreshes_now |= job.refresh == RefreshPolicy::kNow;
      (job.refresh == RefreshPolicy::kWait && unrefreshed && log ? waiters : answered).push_back(std::move(job));
    }
    if (!waiters.empty()) refresh_due = std::min(refresh_due.load(), Instant::clock::now() + kRefreshLead / 2);
    if (refreshes_now || waiters.size() > kWaitersMax) {
      if (const Status status = RefreshLocked(); !status && !retiring) LogWarning("{}", status.error().message);
    }
    write_lock.unlock();
    for (Job& job : answered) job.done(std::move(job.results));
    answered.clear();
    AnswerWaiters();
    KeepUp();

    queue_lock.lock();
    queue_runs = !queue.empty();
    if (!queue_runs) return;
  } while (options.pool == nullptr || !options.pool->Submit([self] { self->RunQueue(); }));
}

void LocalIndex::State::RunJobs(std::span<Job> jobs) {
  const std::shared_ptr<const IndexSettings> present = settings.Get();
  Status open = CheckOpen().and_then(options.before_write);
  if (open && present->blocks_write) {
    open = Refuse(kWriteBlocked, "index [{}] blocked by: [index.blocks.write]", identity.name);
  }
  std::optional<WriteBatch> batch;
  std::vector<Result<Written>*> results;  // Of the batch.
  const auto finish_batch = [&] {
    const Status logged = batch->record().empty() ? Status() : Append(batch->record());
    if (!logged) {
      // Refusals and no-ops go too: they were judged against writes that have not happened.
      for (Result<Written>* result : results) *result = Failure(logged.error());
    } else if (batch->size() > 0) {
      const Instant now = Instant::clock::now();
      const std::shared_ptr<const Mapping> old_mapping = contents.mapping;
      {
        const std::lock_guard lock(buffer_mutex);
        batch->ApplyTo(contents, now);
      }
      if (contents.mapping != old_mapping) PublishMapping();
      for (const Result<Written>* result : results) {
        if (!*result || (*result)->effect == WriteEffect::kNoop) continue;
        const bool put = (*result)->effect == WriteEffect::kCreated || (*result)->effect == WriteEffect::kUpdated;
        (put ? puts : deletes).fetch_add(1, std::memory_order_relaxed);
      }
      if (!std::exchange(unrefreshed, true) && present->refresh_interval) {
        refresh_due = now + *present->refresh_interval - kRefreshLead;
      }
      if (!contents.tombstones.empty() && tombstones_due.load() == kNever) tombstones_due = now;
    }
    batch.reset();
    results.clear();
    // A busy writer seldom lets go of the lock, so it does the due refresh itself.
    const bool due = Instant::clock::now() >= refresh_due.load();
    if (!due && contents.buffer.memory_bytes() < options.buffer_bytes_max) return;
    const Status status = due ? RefreshLocked() : Spill();
    if (!status && !retiring) LogWarning("{}", status.error().message);
  };

  for (Job& job : jobs) {
    if (!open) {
      job.results.assign(job.writes.size(), Failure(open.error()));
      continue;
    }
    job.results.reserve(job.writes.size());
    for (const Write& write : job.writes) {
      if (!batch) batch.emplace(contents);
      results.push_back(&job.results.emplace_back(batch->Add(write)));
      if (batch->record().size() >= options.record_bytes) finish_batch();
    }
  }
  if (batch) finish_batch();
}

Status LocalIndex::State::Append(std::string_view record) {
  log->Stage(record);
  MANX_TRY(log->Commit());
  log_bytes += record.size();
  MarkUncommitted(Instant::clock::now());
  return {};
}

void LocalIndex::State::MarkUncommitted(Instant now) {
  last_change = now;
  if (first_uncommitted.load() == kNever) first_uncommitted = now;
}

Status LocalIndex::State::ChangeSchema(const LogEntry& entry) {
  MANX_TRY(options.before_write());
  Buffer record;
  entry.AppendTo(record);
  MANX_TRY(Append(record.view()));
  return ApplySchema(entry);
}

Status LocalIndex::PutMapping(std::string_view json) {
  State& state = *state_;
  const std::lock_guard lock(state.write_mutex);
  MANX_TRY(state.CheckOpen());
  MANX_ASSIGN(const auto merged, state.contents.mapping->Merged(json));
  MANX_TRY(state.ChangeSchema({.kind = LogEntry::Kind::kMapping, .content = merged->Encode()}));
  state.PublishMapping();
  return {};
}

Status LocalIndex::PutSettings(std::string_view json) {
  State& state = *state_;
  const std::lock_guard lock(state.write_mutex);
  MANX_TRY(state.CheckOpen());
  MANX_ASSIGN(const IndexSettings updated, settings()->Updated(json));
  MANX_TRY(state.ChangeSchema({.kind = LogEntry::Kind::kSettings, .content = updated.Encode()}));
  if (state.unrefreshed && state.waiters.empty()) {
    state.refresh_due = updated.refresh_interval ? Instant::clock::now() + *updated.refresh_interval : State::kNever;
  }
  return {};
}

}  // namespace manx::search
