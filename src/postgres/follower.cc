#include "postgres/follower.h"

#include <algorithm>
#include <ctime>
#include <utility>

#include "base/logging.h"

namespace manx::postgres {
namespace {

using std::chrono::milliseconds;

constexpr Duration kRenewalIntervalMax = std::chrono::seconds(1);
constexpr Duration kPause = milliseconds(100);  // After a failure, and between looks at whether to stop.
constexpr Duration kPatienceForLiveNodes = std::chrono::seconds(1);
// A slow plan would lose to quick ones for ever, so after this many it takes the lock.
constexpr int kTriesWithoutLock = 3;

// Unlike std::chrono::steady_clock, it goes on while the machine is suspended.
Duration SinceBoot() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec / 1000);
}

Failure Doubtful(const Error& error) {
  if (error.code != ErrorCode::kUnavailable) return Failure(error);
  return Fail(error.code, "{}; the change may or may not have been stored, so send it again", error.message);
}

}  // namespace

Follower::Follower(Database& database, std::string log, Replica& replica, Duration lease, Metrics& metrics)
    : database_(database),
      log_(database, std::move(log)),
      replica_(replica),
      lease_(lease),
      roster_(log_, lease, metrics),
      revision_gauge_(metrics.GetGauge("manx_postgres_log_revision", "The revision of the log that this node serves.",
                                       {{"log", log_.name()}})),
      reloads_(metrics.GetCounter("manx_postgres_log_reloads_total",
                                  "Times that this node lost its place in the log, and started over.",
                                  {{"log", log_.name()}})),
      renewed_(metrics.GetAge("manx_postgres_log_lease_age_milliseconds",
                              "Since this node last renewed its lease and caught up.", {{"log", log_.name()}})),
      complaint_(fmt::format("cannot follow the log of {}", log_.name())) {}

Status Follower::Start() {
  renewed_.CountFrom(std::chrono::steady_clock::now());
  if (Status first = Turn(); !first && first.error().code == ErrorCode::kCorrupt) return first;
  thread_.Start("pg_follower", [this] {
    while (!thread_.stopping()) {
      if (listener_) {
        const auto notices = listener_->AwaitNotices(std::clamp(renewal_due_ - SinceBoot(), Duration(0), kPause));
        if (notices && notices->empty() && SinceBoot() < renewal_due_) continue;
      } else {
        thread_.Sleep(kPause);
      }
      if (!thread_.stopping()) complaint_.Note(Turn());
    }
    lease_end_micros_ = 0;
    // If this fails, the lease runs out by itself.
    if (listener_) std::ignore = roster_.Leave(*listener_);
  });
  return {};
}

void Follower::Stop() { thread_.Stop(); }

Status Follower::Turn() {
  Status followed = Follow();
  is_following_ = followed.has_value();
  if (!followed) listener_.reset();
  const std::scoped_lock lock(status_mutex_);
  if (followed && !failure_.empty()) LogInfo("following the log of {} again", log_.name());
  failure_ = followed ? "" : followed.error().message;
  return followed;
}

Status Follower::Follow() {
  if (!listener_) {
    MANX_ASSIGN(listener_, database_.Connect());
    MANX_TRY(listener_->Listen(log_.name()));
    renewal_due_ = {};
    // Now, since the server may be full by the first change. After a failure that change tries again.
    if (const std::unique_lock writing(writer_mutex_, std::try_to_lock); writing) std::ignore = WriterConnection();
    // Before the lease, so that no writer waits while this node loads.
    const std::scoped_lock lock(replica_mutex_);
    MANX_TRY(CatchUp(*listener_));
  }
  const Duration asked = SinceBoot();
  const bool renews = asked >= renewal_due_;
  if (renews) MANX_TRY(roster_.Renew(*listener_));
  // A writer or a snapshot may hold the replica for long. That costs no lease while there is no news.
  MANX_ASSIGN(const Head head, log_.ReadHead(*listener_));
  if (head.position != Served()) {
    const std::scoped_lock lock(replica_mutex_);
    MANX_TRY(CatchUp(*listener_));
  }
  std::unique_lock lock(status_mutex_);
  if (!served_) return {};  // A writer has begun to reload.
  const Position served = *served_;
  if (renews) {
    // The tenth allows for clocks that run at different rates.
    lease_end_micros_ = (asked + lease_ - lease_ / 10).count();
    renewal_due_ = asked + std::min(lease_ / 4, kRenewalIntervalMax);
    renewed_.CountFrom(std::chrono::steady_clock::now() - (SinceBoot() - asked));
  }
  if (lease_end_micros_ == 0) renewal_due_ = {};  // A reload has ended it.
  lock.unlock();
  return roster_.Report(*listener_, served);
}

std::optional<Position> Follower::Served() const {
  const std::scoped_lock lock(status_mutex_);
  return served_;
}

Status Follower::CheckLease() const {
  if (SinceBoot().count() < lease_end_micros_) return {};
  const std::scoped_lock lock(status_mutex_);
  return Fail(ErrorCode::kUnavailable, "this node has no lease on {}, so it may have missed a change: {}", log_.name(),
              failure_.empty() ? "it is waiting for PostgreSQL" : failure_);
}

Result<Head> Follower::CatchUp(Connection& connection) {
  if (!applied_) MANX_TRY(Reload(connection));
  for (bool has_reloaded = false;; has_reloaded = true) {
    MANX_ASSIGN(const Head head, log_.ReadHead(connection));
    MANX_ASSIGN(const bool joined, Replay(connection, head.position));
    if (joined) {
      if (head.position != Served()) replica_.Settle(head.position.revision);
      Serve(head);
      return head;
    }
    if (has_reloaded) return Fail(ErrorCode::kUnavailable, "the log of {} does not join its snapshot", log_.name());
    reloads_.Add();
    LogWarning("the log of {} no longer goes on from what this node has, so it starts over", log_.name());
    MANX_TRY(Reload(connection));
  }
}

Result<bool> Follower::Replay(Connection& connection, Position goal) {
  for (Position at = applied_.value_or(Position()); at != goal;) {
    MANX_ASSIGN(const auto revisions, log_.Read(connection, at.revision, goal.revision));
    if (revisions.empty()) return false;
    for (const Revision& next : revisions) {
      if (next.parent != at.stamp) return false;
      MANX_TRY(replica_.Apply(next.record));
      applied_ = at = next.position;
    }
  }
  return true;
}

Status Follower::Reload(Connection& connection) {
  applied_.reset();
  {
    const std::scoped_lock lock(status_mutex_);
    served_.reset();
    lease_end_micros_ = 0;
  }
  // A transaction of its own would end the caller's.
  if (!connection.IsReusable()) return Fail(ErrorCode::kUnavailable, "this node has to reload {}", log_.name());
  MANX_ASSIGN(const Snapshot snapshot, log_.ReadSnapshot(connection));
  MANX_TRY(replica_.Reset(snapshot.parts, connection));
  applied_ = snapshot.position;
  return {};
}

void Follower::Serve(const Head& head) {
  applied_ = head.position;
  head_ = head;
  revision_gauge_.Set(static_cast<std::int64_t>(head.position.revision));
  const std::scoped_lock lock(status_mutex_);
  served_ = head.position;
}

Result<Connection*> Follower::WriterConnection() {
  if (writer_ && writer_->IsReusable()) return &*writer_;
  MANX_ASSIGN(writer_, database_.Connect());
  return &*writer_;
}

Result<std::uint64_t> Follower::Append(const Writing& writing) {
  const std::scoped_lock lock(writer_mutex_);
  MANX_ASSIGN(Connection* const connection, WriterConnection());
  for (int tries = 0; !writing.needs_transaction && tries < kTriesWithoutLock; ++tries) {
    MANX_ASSIGN(const auto head, AppendIfFirst(*connection, writing));
    if (head) return head->position.revision;
  }
  return AppendLocked(*connection, writing);
}

Result<std::optional<Head>> Follower::AppendIfFirst(Connection& connection, const Writing& writing) {
  const std::scoped_lock lock(replica_mutex_);
  MANX_ASSIGN(const Head head, CatchUp(connection));
  MANX_ASSIGN(const auto records, writing.plan(head.position.revision, connection));
  const auto next = log_.Append(connection, head, records);
  if (!next) return Doubtful(next.error());
  if (const std::optional<Head>& appended = *next) {
    writing.publish(appended->position.revision);
    Serve(*appended);
  }
  return *next;
}

Result<std::uint64_t> Follower::AppendLocked(Connection& connection, const Writing& writing) {
  std::unique_lock lock(replica_mutex_);
  MANX_TRY(CatchUp(connection));  // Most of it, without keeping other nodes waiting.
  lock.unlock();
  std::optional<Head> next;
  const Status committed = connection.Transact([&](Connection& transaction) -> Status {
    MANX_TRY(log_.Lock(transaction));
    lock.lock();
    MANX_ASSIGN(const Head head, CatchUp(transaction));
    MANX_ASSIGN(const auto records, writing.plan(head.position.revision, transaction));
    MANX_ASSIGN(next, log_.Append(transaction, head, records));
    if (!next) return Fail(ErrorCode::kUnavailable, "the log of {} moved while it was locked", log_.name());
    return {};
  });
  if (!next) return Failure(committed.error());
  if (!committed) return Doubtful(committed.error());
  writing.publish(next->position.revision);
  Serve(*next);
  return next->position.revision;
}

Status Follower::AwaitAll(std::uint64_t revision) {
  const std::scoped_lock lock(writer_mutex_);
  MANX_ASSIGN(Connection* const connection, WriterConnection());
  return roster_.AwaitAll(*connection, revision);
}

void Follower::AwaitLive(std::uint64_t revision) {
  const std::scoped_lock lock(writer_mutex_);
  if (writer_) roster_.AwaitLive(*writer_, revision, kPatienceForLiveNodes);
}

Status Follower::Refresh() {
  const std::scoped_lock writer_lock(writer_mutex_);
  MANX_ASSIGN(Connection* const connection, WriterConnection());
  const std::scoped_lock lock(replica_mutex_);
  MANX_TRY(CatchUp(*connection));
  return {};
}

void Follower::Inspect(const std::function<void(std::uint64_t)>& read) {
  const std::scoped_lock lock(replica_mutex_);
  read(applied_.value_or(Position()).revision);
}

Result<bool> Follower::CompactIfDue(std::uint64_t tail_bytes_min,
                                    const std::function<std::vector<std::string>()>& describe) {
  const std::scoped_lock writer_lock(writer_mutex_);
  std::unique_lock lock(replica_mutex_);
  const Head head = head_;
  if (head.position != applied_ || head.bytes_since_snapshot < std::max(tail_bytes_min, head.snapshot_bytes))
    return false;
  head_.bytes_since_snapshot = 0;  // Until the head is next read.
  const std::vector<std::string> parts = describe();
  lock.unlock();
  MANX_ASSIGN(Connection* const connection, WriterConnection());
  return log_.WriteSnapshot(*connection, head, parts);
}

}  // namespace manx::postgres
