// A node's connections to PostgreSQL. connection.h has the failures and time-outs.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <vector>

#include "base/background.h"
#include "base/metrics.h"
#include "postgres/connection.h"
#include "postgres/migrations.h"

namespace manx::postgres {

// Safe to call from any thread but an event loop. It connects only when used, so a node starts without the database.
class Database {
 public:
  // `metrics` must outlive it.
  Database(Config config, Metrics& metrics);

  [[nodiscard]] const Config& config() const { return config_; }

  // Never blocks. The part's tables are brought up to date before the next of the calls below does anything else.
  void Declare(Part part);

  // These borrow from the pool, and wait for it up to the time-out, also while the server takes no more connections.
  // `work` must not call them again.
  Result<Rows> Run(const std::string& sql, std::initializer_list<Value> values = {});
  Status Transact(const std::function<Status(Connection&)>& work);

  // One beside the pool, for a thread that listens, or that must not wait behind others.
  Result<Connection> Connect();

 private:
  using Instant = std::chrono::steady_clock::time_point;

  struct Idle {
    Connection connection;
    Instant since;
  };

  Status Borrow(const std::function<Status(Connection&)>& work);
  // An idle connection, a new one, or else the next to come back. It holds `lock` whenever it does not wait.
  Result<Connection> Take(std::unique_lock<std::mutex>& lock, Instant deadline);
  void CloseIdle();
  Result<Connection> Open();
  Status CatchUp(Connection& connection);

  const Config config_;
  Gauge& up_;
  Gauge& borrowed_;

  std::mutex mutex_;
  std::condition_variable returned_;
  std::condition_variable came_back_;  // For Take().
  std::vector<Idle> idle_;             // The oldest first.
  std::size_t lent_ = 0;
  std::size_t at_work_ = 0;  // Those of `lent_` that have their connection.
  std::vector<Part> pending_;
  // While the database is away, most callers get the last failure at once.
  std::optional<Error> refusal_;
  Instant next_try_;

  std::once_flag closer_started_;
  Background closer_;
};

}  // namespace manx::postgres
