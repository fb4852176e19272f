// Keeps something in a node's memory up to date with a revision log, and appends to that log on the node's behalf.
//
// A thread of its own listens for appends, polls in case a notice is lost, and renews the node's lease (roster.h). It
// and the writers have a connection each, beside the pool, so that other work can cost no lease and delay no revoke.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/background.h"
#include "postgres/roster.h"

namespace manx::postgres {

// What a log's records add up to. The follower makes one call at a time, of these and of the functions given to it.
class Replica {
 public:
  virtual ~Replica() = default;

  // Starts over from a snapshot. The node has no lease from before this call until it has caught up.
  virtual Status Reset(std::span<const std::string> parts, Connection& connection) = 0;
  // A failure must change nothing.
  virtual Status Apply(std::string_view record) = 0;
  // The calls above have reached the log's head, which is `revision`. Once it returns, the node serves that.
  virtual void Settle(std::uint64_t revision) = 0;
};

// Safe to call from any thread. Only the const functions suit an event loop.
class Follower {
 public:
  struct Writing {
    // Gives the records that should follow `revision`, which the replica is at and which was the latest at some time
    // during Append(). It is called again if another node appends first.
    std::function<Result<std::vector<std::string>>(std::uint64_t revision, Connection& connection)> plan;
    // The last plan is committed: brings the replica to `revision`, in place of Apply() and Settle().
    std::function<void(std::uint64_t revision)> publish;
    // Plans under the log's lock, in the transaction that appends, so that `plan` may write to other tables.
    bool needs_transaction = false;
  };

  // What it is given must outlive it. Declare it after all that `replica` uses.
  Follower(Database& database, std::string log, Replica& replica, Duration lease, Metrics& metrics);
  ~Follower() { Stop(); }

  // Catches up, if the database answers, and goes on in the background either way. Fails only if what the database
  // holds is damaged, or of a newer Manx.
  Status Start();
  // Gives up the lease, so that no writer waits for this node.
  void Stop();

  // While this succeeds, the replica has every revision for which AwaitAll() has succeeded on any node.
  Status CheckLease() const;
  // False from a failure to follow until the next success.
  [[nodiscard]] bool is_following() const { return is_following_; }
  [[nodiscard]] const RevisionLog& log() const { return log_; }

  // Gives the revision that the log then has. After a failure of the database the records may yet be in the log, and
  // then they reach the replica as another node's do.
  Result<std::uint64_t> Append(const Writing& writing);
  // As Roster's.
  Status AwaitAll(std::uint64_t revision);
  void AwaitLive(std::uint64_t revision);

  // Catches up now.
  Status Refresh();
  // Runs `read` while nothing changes the replica.
  void Inspect(const std::function<void(std::uint64_t revision)>& read);

  // Stores what `describe` gives as the snapshot, if the records since the last one have `tail_bytes_min` and as many
  // bytes as it. Says whether it did.
  Result<bool> CompactIfDue(std::uint64_t tail_bytes_min, const std::function<std::vector<std::string>()>& describe);

 private:
  // For the following thread.
  Status Turn();
  Status Follow();
  [[nodiscard]] std::optional<Position> Served() const;

  // These need `writer_mutex_`.
  Result<Connection*> WriterConnection();
  // Nothing, if another node came first.
  Result<std::optional<Head>> AppendIfFirst(Connection& connection, const Writing& writing);
  Result<std::uint64_t> AppendLocked(Connection& connection, const Writing& writing);

  // These need `replica_mutex_`.
  Result<Head> CatchUp(Connection& connection);
  // False if the log does not go on from what the replica has.
  Result<bool> Replay(Connection& connection, Position goal);
  Status Reload(Connection& connection);
  void Serve(const Head& head);

  Database& database_;
  const RevisionLog log_;
  Replica& replica_;
  const Duration lease_;
  Roster roster_;
  Gauge& revision_gauge_;
  Counter& reloads_;
  Age& renewed_;

  std::atomic<std::int64_t> lease_end_micros_ = 0;
  std::atomic<bool> is_following_ = false;
  mutable std::mutex status_mutex_;  // Never held across a wait.
  std::optional<Position> served_;
  std::string failure_;

  std::mutex writer_mutex_;  // Before `replica_mutex_`.
  std::optional<Connection> writer_;

  std::mutex replica_mutex_;
  std::optional<Position> applied_;
  Head head_;  // When the replica was last at it.

  std::optional<Connection> listener_;
  Duration renewal_due_{0};
  Complaint complaint_;
  Background thread_;
};

}  // namespace manx::postgres
