#include "access/store.h"

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "access/local_backend.h"
#include "access/postgres/shared_backend.h"
#include "base/logging.h"
#include "base/queue_meter.h"
#include "base/threads.h"

namespace manx::access {
namespace {

constexpr std::chrono::seconds kQuietBeforeRest{1};

struct Job {
  std::vector<Change> changes;
  Store::Applied applied;
  Store::Exported exported;  // In place of the other two.
  QueueMeter::Instant entered;
};

}  // namespace

struct Store::State {
  State(const Config& settings, std::size_t jobs_max, storage::FileSystem& file_system, Metrics& metrics)
      : config(settings),
        // A revoke is not turned away only because others are slow.
        meter("access", jobs_max, Duration::max(), metrics),
        files(file_system),
        live(settings.cache_bytes_max, metrics),
        gauges(metrics),
        snapshots(metrics.GetCounter("manx_access_snapshots_total", "Snapshots of the access graph.")),
        write_duration(metrics.GetHistogram("manx_access_write_duration_seconds",
                                            "Checking, syncing and applying the lists that share a sync.")) {}

  Status Submit(Job job) {
    const std::scoped_lock lock(mutex);
    if (!open) return Fail(ErrorCode::kUnavailable, "the server is starting or stopping");
    MANX_ASSIGN(job.entered, meter.Enter(queue.empty() ? QueueMeter::Instant() : queue.front().entered));
    queue.push_back(std::move(job));
    wake.notify_one();
    return {};
  }

  // Empty once the store is closed and its queue done.
  std::vector<Job> Take() {
    std::unique_lock lock(mutex);
    const auto has_news = [this] { return !queue.empty() || !open; };
    if (!wake.wait_for(lock, kQuietBeforeRest, has_news)) {
      lock.unlock();
      backend->Rest();
      lock.lock();
      wake.wait(lock, has_news);
    }
    for (const Job& job : queue) meter.Leave(job.entered);
    return std::exchange(queue, {});
  }

  void Run() {
    BecomeThread(ThreadKind::kWorker, "access");
    for (std::vector<Job> jobs; !(jobs = Take()).empty(); jobs.clear()) {
      Write(jobs);
      for (const Job& job : jobs) {
        if (!job.exported) continue;
        std::vector<Change> changes;
        const auto revision = backend->Describe([&](const Change& change) { changes.push_back(change); });
        job.exported(revision, std::move(changes));
      }
      if (const Result<bool> written = backend->CompactIfDue(); !written) {
        LogWarning("the access graph's snapshot failed, so its log is kept: {}", written.error().message);
      } else if (*written) {
        snapshots.Add();
      }
    }
    backend->Rest();
  }

  void Write(std::span<const Job> jobs) {
    const auto started = std::chrono::steady_clock::now();
    std::vector<std::span<const Change>> lists;
    for (const Job& job : jobs) {
      if (job.applied) lists.emplace_back(job.changes);
    }
    if (lists.empty()) return;
    const Answers answers = backend->Write(lists);
    write_duration.Record(std::chrono::steady_clock::now() - started);
    for (auto answer = answers.begin(); const Job& job : jobs) {
      if (job.applied) job.applied(*answer++);
    }
  }

  template <typename Reader>
  [[nodiscard]] auto Read(const Reader& read) const {
    return shared != nullptr ? shared->UnderLease(read) : read();
  }

  const Config config;
  QueueMeter meter;
  storage::FileSystem& files;
  LiveGraph live;
  GraphGauges gauges;
  Counter& snapshots;
  Histogram& write_duration;
  std::unique_ptr<Backend> backend;
  SharedBackend* shared = nullptr;  // `backend`, when there is a database.

  std::mutex mutex;
  std::condition_variable wake;
  std::vector<Job> queue;
  bool open = false;
  std::thread writer;
};

Store::Store(const Config& config, std::size_t queued_max, storage::FileSystem& files, Metrics& metrics,
             postgres::Database* database)
    : state_(std::make_unique<State>(config, queued_max, files, metrics)) {
  if (database == nullptr) return;
  // Now, so that its tables are checked along with the other services', before any is changed.
  auto shared = std::make_unique<SharedBackend>(config, *database, state_->live, state_->gauges, metrics);
  state_->shared = shared.get();
  state_->backend = std::move(shared);
}

Store::~Store() { Close(); }

Status Store::Open(const storage::Path& folder) {
  State& state = *state_;
  if (state.shared != nullptr) {
    MANX_TRY(state.shared->Join());
  } else {
    MANX_ASSIGN(state.backend, OpenLocalBackend(state.config, state.files, folder, state.live, state.gauges));
  }
  const std::scoped_lock lock(state_->mutex);
  state_->open = true;
  state_->writer = std::thread(&State::Run, state_.get());
  return {};
}

void Store::Close() {
  {
    const std::scoped_lock lock(state_->mutex);
    state_->open = false;
  }
  state_->wake.notify_one();
  if (state_->writer.joinable()) state_->writer.join();
  if (state_->shared != nullptr) state_->shared->Leave();
}

Status Store::Apply(std::vector<Change> changes, Applied done) {
  return state_->Submit({.changes = std::move(changes), .applied = std::move(done)});
}

Status Store::Export(Exported done) { return state_->Submit({.exported = std::move(done)}); }

Result<std::shared_ptr<const Bitmap>> Store::ContainersOf(std::string_view user, Blocking blocking) const {
  return state_->Read([&] { return state_->live.ContainersOf(user, blocking); });
}

Result<std::vector<Explanation>> Store::Explain(std::string_view user, std::span<const std::string> containers) const {
  return state_->Read([&] { return state_->live.Explain(user, containers); });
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
