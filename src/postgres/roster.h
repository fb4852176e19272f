// The nodes that follow a revision log: how far each has come, and whether it may still hold its lease.
//
// A node renews its row, then reads the log, and only then trusts the lease. A writer appends, then reads the rows. So
// either the writer sees the renewal, or the node sees the revision. No time of day is involved, the database's
// included: the holder counts a lease from before it sent the renewal, and the others from after they first saw it.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>

#include "base/metrics.h"
#include "postgres/revision_log.h"

namespace manx::postgres {

class Roster {
 public:
  // `log` and `metrics` must outlive it.
  Roster(const RevisionLog& log, Duration lease, Metrics& metrics);

  // For the one thread that follows. Renew() also removes the nodes whose leases have run out.
  Status Renew(Connection& connection);
  Status Report(Connection& connection, Position applied);
  // The node must no longer rely on its lease.
  Status Leave(Connection& connection);

  // For any thread, once it has seen `revision` committed. Returns when every other node has applied it or has lost
  // the lease that it had without it, which takes at most the longest lease.
  Status AwaitAll(Connection& connection, std::uint64_t revision);
  // Gives up after `patience`, and does not wait for such a node again until it has shown life.
  void AwaitLive(Connection& connection, std::uint64_t revision, Duration patience);

 private:
  using Instant = std::chrono::steady_clock::time_point;

  struct Node {
    std::int64_t renewals = 0;
    std::uint64_t applied = 0;
    Instant lapses;
    bool is_overdue = false;
  };
  using Nodes = std::map<std::int64_t, Node>;

  Result<Nodes> ReadOthers(Connection& connection);
  // Leaves in `awaited` those that neither had `revision` nor had lapsed by `deadline`.
  void Await(Connection& connection, std::uint64_t revision, Instant deadline, Nodes& awaited);

  const RevisionLog& log_;
  const Duration lease_;
  const std::int64_t self_ = RandomStamp();
  Gauge& nodes_gauge_;
  std::int64_t renewals_ = 0;

  std::mutex mutex_;
  Nodes seen_;
};

}  // namespace manx::postgres
