#include "media/cluster/worker.h"

#include <numeric>

#include "base/logging.h"
#include "media/cluster/records.h"
#include "media/cluster/shared_job.h"
#include "media/engine/notification.h"

namespace manx::media {
namespace {

using postgres::Connection;

// Polls find the tasks that have come due, and those whose notice was lost.
constexpr std::chrono::milliseconds kPollPause{250};
constexpr std::size_t kChoresAtOnce = 2;

std::array<std::size_t, kQueueLanes> WidthsOf(const Runner& runner, const Config& config, Duties duties) {
  std::array<std::size_t, kQueueLanes> widths{
      0, 0, 0, 0, duties.uploads ? config.transfers : 0, config.transfers, kChoresAtOnce};
  for (std::size_t lane = 0; duties.encodes && lane < kLanes; ++lane)
    widths[lane] = runner.Width(static_cast<Lane>(lane));
  return widths;
}

}  // namespace

// The widths bound the pool's queue, and the few notifications that each record may owe.
Worker::Worker(Backends& backends, Copies& copies, Duties duties)
    : backends_(backends),
      copies_(copies),
      runner_(backends.workshop),
      widths_(WidthsOf(runner_, backends.workshop.config, duties)),
      takeovers_(backends.workshop.metrics.GetCounter(
          "manx_media_jobs_retried_total", "Jobs that this node has claimed after another's lease ran out.")),
      pool_("media-tasks", std::accumulate(widths_.begin() + kLanes, widths_.end(), std::size_t{0}), SIZE_MAX,
            backends.workshop.metrics) {}

void Worker::Start() {
  pacer_.Start("media-claims", kPollPause, [this] { ClaimTasks(); });
}

void Worker::Stop() {
  BeginStop();
  pacer_.Stop();
  runner_.Stop();
  pool_.Stop();
}

Queue::Wish Worker::WishNow() {
  Queue::Wish wish;
  const Scratch& room = backends_.job_room;
  const std::uint64_t taken = room.Taken();
  const std::uint64_t free = backends_.workshop.files.FreeBytes(backends_.workshop.layout.root).value_or(0);
  const std::uint64_t spare = free - std::min(free, backends_.workshop.config.disk_free_bytes_min);
  // An idle node with its whole budget takes a job of any size, so that one which fits nowhere fails rather than waits.
  wish.bytes_max = taken == 0 && spare >= room.bytes_max() ? INT64_MAX : std::min(room.bytes_max() - taken, spare);
  const std::lock_guard lock(mutex_);
  // The jobs that died together with a deadly one must not share its last try too.
  wish.takes_last_tries = last_tries_ == 0;
  // A node whose disk is full would fail every job that it took from the others.
  for (std::size_t lane = spare == 0 ? kLanes : 0; lane < kQueueLanes; ++lane) {
    if (busy_[lane] < widths_[lane]) wish.lanes.push_back(static_cast<std::int64_t>(lane));
  }
  return wish;
}

void Worker::ClaimTasks() {
  // A node that cannot read Assemblies would only hold their jobs up.
  if (!backends_.workshop.vault.keys()) return;
  for (Queue::Wish wish = WishNow(); !wish.lanes.empty() && !runner_.stopping(); wish = WishNow()) {
    auto ticket = backends_.queue.Claim(wish);
    if (!ticket || !*ticket) return;
    Begin(std::move(**ticket));
  }
}

void Worker::Begin(Ticket ticket, Engine::Notified done) {
  const auto lane = static_cast<std::size_t>(ticket.lane);
  const bool is_job = ticket.lane <= QueueLane::kIndexing;
  const std::size_t last_try = is_job && ticket.deaths == Queue::kDeathsMax - 1 ? 1 : 0;
  if (is_job && ticket.deaths > 0) takeovers_.Add();
  const auto room = std::make_shared<Scratch::Share>(backends_.job_room);
  room->Resize(std::min(ticket.bytes, backends_.job_room.bytes_max()));
  {
    const std::lock_guard lock(mutex_);
    ++busy_[lane];
    last_tries_ += last_try;
  }
  auto work = [this, lane, is_job, last_try, room, ticket = std::move(ticket), done = std::move(done)] {
    if (is_job) {
      RunSharedJob(backends_, copies_, runner_, ticket, *room);
    } else if (ticket.lane == QueueLane::kNotifications) {
      const Outcome<> outcome = Notify(ticket);
      if (done) done(outcome);
    } else if (const auto outcome = Patiently(stopping_, [&] { return DoChore(ticket); }); !outcome) {
      LogWarning("an Assembly's upkeep failed, and will be tried again: {}", outcome.error().message);
    }
    room->Resize(0);
    const std::lock_guard lock(mutex_);
    --busy_[lane];
    last_tries_ -= last_try;
    Wake();
  };
  if (lane < kLanes) {
    runner_.Submit(static_cast<Lane>(lane), std::move(work));
  } else {
    std::ignore = pool_.Submit(std::move(work));
  }
}

Outcome<> Worker::DoChore(const Ticket& ticket) {
  MANX_ASSIGN(const bool was_only_claimed, DropClaim(backends_.database, ticket));
  if (was_only_claimed) return {};
  MANX_ASSIGN(const auto assembly, copies_.Find(ticket.key));
  return assembly ? assembly->DoChore(ticket) : Outcome<>();
}

Status Worker::Owe(const std::string& key, const Delivery& delivery, Engine::Notified done) {
  Task task{key, QueueLane::kNotifications, delivery.id};
  std::string token = RandomToken();
  MANX_TRY(backends_.database.Transact([&](Connection& connection) {
    return ChangeRecord(connection, key, [&](Record& record) { Notification::Owe(record, delivery); }).and_then([&] {
      return backends_.queue.AddClaimed(connection, task, token);
    });
  }));
  Begin(backends_.queue.Hold(std::move(task), std::move(token)), std::move(done));
  return {};
}

Outcome<> Worker::Notify(const Ticket& ticket) {
  const GiveUp give_up = [&] { return runner_.stopping() || ticket.lease->lost; };
  MANX_ASSIGN(const Record record, Patiently(give_up, [&] { return LoadRecord(backends_.database, ticket.key); }));
  const auto delivery = std::ranges::find(record.deliveries, ticket.what, &Delivery::id);
  if (delivery == record.deliveries.end()) return {};
  const auto tried = Notification::Post(backends_.workshop, record, *delivery, give_up);
  if (!tried) {
    std::ignore = backends_.queue.Release(ticket, {});
    return Refuse(503, "SERVER_500", "this node has left the notification to another");
  }
  const auto note = [&](Connection& connection) -> Status {
    MANX_TRY(LockAssembly(connection, ticket.key));
    MANX_ASSIGN(const bool was_held,
                tried->last ? Queue::Finish(connection, ticket) : Queue::Release(connection, ticket, tried->pause));
    return was_held ? ChangeRecord(connection, ticket.key, [&](Record& latest) { tried->NoteIn(latest); }) : Status();
  };
  if (const Status noted = Patiently(give_up, [&] { return backends_.database.Transact(note); }); !noted)
    LogWarning("a notification's outcome cannot be saved: {}", noted.error().message);
  return tried->AsOutcome();
}

}  // namespace manx::media
