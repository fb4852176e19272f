// A node's connections to PostgreSQL. connection.h has the failures and time-outs.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <vector>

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

  // These borrow from the pool, and wait for it up to the time-out. `work` must not call them again.
  Result<Rows> Run(const std::string& sql, std::initializer_list<Value> values = {});
  Status Transact(const std::function<Status(Connection&)>& work);

  // One beside the pool, for a thread that listens, or that must not wait behind others.
  Result<Connection> Connect();

 private:
  Status Borrow(const std::function<Status(Connection&)>& work);
  Result<Connection> Open();
  Status CatchUp(Connection& connection);

  const Config config_;
  Gauge& up_;
  Gauge& borrowed_;

  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<Connection> idle_;
  std::size_t lent_ = 0;
  std::vector<Part> pending_;
  // While the database is away, most callers get the last failure at once.
  std::optional<Error> refusal_;
  std::chrono::steady_clock::time_point next_try_;
};

}  // namespace manx::postgres
