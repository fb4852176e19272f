#pragma once

#include <optional>
#include <span>

#include "media/cluster/leases.h"

namespace manx::media {

// The lanes of media_jobs. The first four are those of Lane, and only encoders work on them.
enum class QueueLane {
  kIndexing = 4,   // /search/index, which needs a node that serves search.
  kNotifications,  // `what` is a delivery's id.
  kChores,         // `what` is one of the two below.
};
inline constexpr std::size_t kQueueLanes = 7;

// The node that reads a form holds this chore. It comes to another only if that node has died.
inline constexpr const char* kFormChore = "form";
// Stops waiting for a terminated upload's replacement.
inline constexpr const char* kForgoChore = "forgo";

struct Task {
  // The same task always has the same.
  [[nodiscard]] std::string Id() const;

  std::string key;  // Its Assembly's.
  QueueLane lane;
  std::string what;
  std::uint64_t bytes = 0;  // Of scratch space, as far as it can be foreseen.
};

// A task that this node has claimed.
struct Ticket : Task {
  std::shared_ptr<Lease> lease;
  std::size_t deaths = 0;  // How many nodes have let their lease on it run out.
};

// The tasks of all nodes. Safe to call from any thread but an event loop.
class Queue {
 public:
  // A job gets this many nodes.
  static constexpr std::size_t kDeathsMax = 3;

  struct Wish {
    std::vector<std::int64_t> lanes;
    std::uint64_t bytes_max = 0;
    bool takes_last_tries = true;
  };

  Queue(postgres::Database& database, Leases& leases) : database_(database), leases_(leases) {}

  // Nothing when no task fits. One thread calls it.
  Result<std::optional<Ticket>> Claim(const Wish& wish);
  // Gives it back unharmed, to be claimed after `pause`.
  Status Release(const Ticket& ticket, Duration pause);

  // These are for a transaction that has locked the Assembly.
  // A task that is there already stays as it is. `ahead` counts the Assembly's tasks that wait, so that Assemblies take
  // turns.
  static Status Add(postgres::Connection& connection, std::span<const Task> tasks, std::size_t ahead = 0,
                    Duration delay = {});
  // Adds one that this node has claimed. After the commit, Hold() makes the ticket.
  Status AddClaimed(postgres::Connection& connection, const Task& task, const std::string& token);
  Ticket Hold(Task task, std::string token);
  // These two say whether the lease was still ours, and do nothing otherwise.
  static Result<bool> Finish(postgres::Connection& connection, const Ticket& ticket);
  static Result<bool> Release(postgres::Connection& connection, const Ticket& ticket, Duration pause);

 private:
  postgres::Database& database_;
  Leases& leases_;
};

}  // namespace manx::media
