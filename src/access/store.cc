#include "access/store.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "access/journal.h"
#include "access/live_graph.h"
#include "base/logging.h"
#include "base/queue_meter.h"
#include "base/threads.h"

namespace manx::access {
namespace {

constexpr std::chrono::seconds kQuietBeforeSeal{1};
constexpr std::array<const char*, kLinkKinds> kLinkLabels{"membership", "grant", "denial", "parent", "no_inherit"};

struct Job {
  std::vector<Change> changes;
  Store::Applied applied;
  Store::Exported exported;  // In place of the other two.
  QueueMeter::Instant entered;
};

bool OnlyWithdraws(std::span<const Change> changes) {
  return std::ranges::all_of(changes, [](const Change& change) {
    return change.op == Op::kLeave || change.op == Op::kRevoke || change.op == Op::kDeny;
  });
}

}  // namespace

struct Store::State {
  State(const Config& settings, std::size_t jobs_max, storage::FileSystem& file_system, Metrics& metrics)
      : config(settings),
        // A revoke is not turned away only because others are slow.
        meter("access", jobs_max, Duration::max(), metrics),
        files(file_system),
        live(settings.cache_bytes_max, metrics),
        revision(metrics.GetGauge("manx_access_revision", "The access graph's revision.")),
        snapshots(metrics.GetCounter("manx_access_snapshots_total", "Snapshots of the access graph.")),
        write_duration(metrics.GetHistogram("manx_access_write_duration_seconds",
                                            "Checking, syncing and applying the lists that share a sync.")) {
    for (std::size_t i = 0; i < kLinkKinds; ++i) {
      links[i] = &metrics.GetGauge("manx_access_links", "Links in the access graph.", {{"kind", kLinkLabels[i]}});
    }
  }

  Status Submit(Job job) {
    const std::scoped_lock lock(mutex);
    if (!open) return Fail(ErrorCode::kUnavailable, "the server is starting or stopping");
    MANX_ASSIGN(job.entered, meter.Enter(queue.empty() ? QueueMeter::Instant() : queue.front().entered));
    queue.push_back(std::move(job));
    wake.notify_one();
    return {};
  }

  // Empty once the store is closed and its queue done.
  std::vector<Job> Take(Journal& journal) {
    std::unique_lock lock(mutex);
    const auto has_news = [this] { return !queue.empty() || !open; };
    if (!wake.wait_for(lock, kQuietBeforeSeal, has_news)) {
      lock.unlock();
      journal.Seal();
      lock.lock();
      wake.wait(lock, has_news);
    }
    for (const Job& job : queue) meter.Leave(job.entered);
    return std::exchange(queue, {});
  }

  void Run(Journal journal) {
    BecomeThread(ThreadKind::kWorker, "access");
    for (std::vector<Job> jobs; !(jobs = Take(journal)).empty(); jobs.clear()) {
      Write(jobs, journal);
      for (const Job& job : jobs) {
        if (!job.exported) continue;
        std::vector<Change> changes;
        live.graph().Describe([&](const Change& change) { changes.push_back(change); });
        job.exported(journal.revision(), std::move(changes));
      }
      if (!journal.SnapshotIsDue()) continue;
      if (const Status written = journal.WriteSnapshot(live.graph()); !written) {
        LogWarning("the access graph's snapshot failed, so its log is kept: {}", written.error().message);
      } else {
        snapshots.Add();
      }
    }
    journal.Seal();
  }

  Status CheckRoom() const {
    MANX_ASSIGN(const std::uint64_t free_bytes, files.FreeBytes(folder));
    if (free_bytes >= config.disk_free_bytes_min) return {};
    return Fail(ErrorCode::kNoSpace,
                "the disk has {} bytes free, under disk_free_min ({}); until there is room, only lists of leave, "
                "revoke and deny are taken",
                free_bytes, config.disk_free_bytes_min);
  }

  void Write(std::span<const Job> jobs, Journal& journal) {
    const auto started = std::chrono::steady_clock::now();
    const Status room = CheckRoom();
    std::vector<const Job*> taken;
    std::vector<std::span<const Change>> lists;
    for (const Job& job : jobs) {
      if (!job.applied) continue;
      if (room || OnlyWithdraws(job.changes)) {
        taken.push_back(&job);
        lists.emplace_back(job.changes);
      } else {
        job.applied(Failure(room.error()));
      }
    }
    if (taken.empty()) return;

    const auto outcomes = live.Rehearse(lists);
    Edits edits;
    std::vector<Result<std::uint64_t>> answers;
    for (std::uint64_t latest = journal.revision(); const auto& outcome : outcomes) {
      if (outcome && !outcome->empty()) {
        journal.Stage(lists[answers.size()]);
        edits.insert(edits.end(), outcome->begin(), outcome->end());
        ++latest;
      }
      answers.push_back(outcome.map([&](const Edits&) { return latest; }));
    }
    // Each outcome rests on the lists before it, so a failed commit fails them all.
    const Status committed = journal.Commit();
    if (committed && !edits.empty()) live.Publish(edits);
    Report(journal);
    write_duration.Record(std::chrono::steady_clock::now() - started);
    for (std::size_t i = 0; i < taken.size(); ++i) taken[i]->applied(committed.and_then([&] { return answers[i]; }));
  }

  void Report(const Journal& journal) {
    revision.Set(static_cast<std::int64_t>(journal.revision()));
    for (std::size_t i = 0; i < kLinkKinds; ++i) {
      links[i]->Set(static_cast<std::int64_t>(live.graph().links(static_cast<Link>(i)).size()));
    }
  }

  const Config config;
  QueueMeter meter;
  storage::FileSystem& files;
  storage::Path folder;
  LiveGraph live;
  Gauge& revision;
  Counter& snapshots;
  Histogram& write_duration;
  std::array<Gauge*, kLinkKinds> links{};

  std::mutex mutex;
  std::condition_variable wake;
  std::vector<Job> queue;
  bool open = false;
  std::thread writer;
};

Store::Store(const Config& config, std::size_t queued_max, storage::FileSystem& files, Metrics& metrics,
             postgres::Database* /*database*/)
    : state_(std::make_unique<State>(config, queued_max, files, metrics)) {}

Store::~Store() { Close(); }

Status Store::Open(const storage::Path& folder) {
  state_->folder = folder;
  MANX_ASSIGN(Journal journal,
              Journal::Open(state_->files, folder, state_->config.tail_bytes_min, state_->live.graph()));
  state_->Report(journal);
  const std::scoped_lock lock(state_->mutex);
  state_->open = true;
  state_->writer = std::thread(&State::Run, state_.get(), std::move(journal));
  return {};
}

void Store::Close() {
  {
    const std::scoped_lock lock(state_->mutex);
    state_->open = false;
  }
  state_->wake.notify_one();
  if (state_->writer.joinable()) state_->writer.join();
}

Status Store::Apply(std::vector<Change> changes, Applied done) {
  return state_->Submit({.changes = std::move(changes), .applied = std::move(done)});
}

Status Store::Export(Exported done) { return state_->Submit({.exported = std::move(done)}); }

Result<std::shared_ptr<const Bitmap>> Store::ContainersOf(std::string_view user, Blocking blocking) const {
  return state_->live.ContainersOf(user, blocking);
}

Result<std::vector<Explanation>> Store::Explain(std::string_view user, std::span<const std::string> containers) const {
  return state_->live.Explain(user, containers);
}

std::uint32_t Store::NumberOf(std::string_view container) const {
  return state_->live.graph().containers().Intern(container);
}

std::string_view Store::NameOf(std::uint32_t container) const {
  return state_->live.graph().containers().NameOf(container);
}

std::optional<std::uint32_t> Store::FindNumberOf(std::string_view container) const {
  return state_->live.graph().containers().Find(container);
}

}  // namespace manx::access
