#include "postgres/database.h"

#include <utility>

namespace manx::postgres {
namespace {

using std::chrono::steady_clock;

constexpr std::chrono::milliseconds kPauseBetweenTries{50};
constexpr std::chrono::seconds kIdleSpan{3};
constexpr Duration kCloserPause = std::chrono::seconds(1);

}  // namespace

Database::Database(Config config, Metrics& metrics)
    : config_(std::move(config)),
      up_(metrics.GetGauge("manx_postgres_up", "0 from a failed try to connect to PostgreSQL until it next answers.")),
      borrowed_(metrics.GetGauge("manx_postgres_connections_busy", "Connections of the pool that are in use.")) {}

void Database::Declare(Part part) {
  const std::scoped_lock lock(mutex_);
  pending_.push_back(std::move(part));
}

Result<Rows> Database::Run(const std::string& sql, std::initializer_list<Value> values) {
  Rows rows(nullptr);
  MANX_TRY(Borrow([&](Connection& connection) -> Status {
    MANX_ASSIGN(rows, connection.Run(sql, values));
    return {};
  }));
  return rows;
}

Status Database::Transact(const std::function<Status(Connection&)>& work) {
  return Borrow([&](Connection& connection) { return connection.Transact(work); });
}

Result<Connection> Database::Connect() {
  MANX_ASSIGN(Connection connection, Open());
  MANX_TRY(CatchUp(connection));
  return connection;
}

Status Database::Borrow(const std::function<Status(Connection&)>& work) {
  std::call_once(closer_started_, [this] { closer_.Repeat("pg_idle", [this] { return CloseIdle(), kCloserPause; }); });
  const Instant deadline = steady_clock::now() + config_.timeout;
  std::unique_lock lock(mutex_);
  if (!returned_.wait_until(lock, deadline, [&] { return lent_ < config_.connections; })) {
    return Fail(ErrorCode::kUnavailable, "all {} connections to PostgreSQL were busy for {}", config_.connections,
                FormatDuration(config_.timeout));
  }
  borrowed_.Set(static_cast<std::int64_t>(++lent_));
  Result<Connection> connection = Take(lock, deadline);
  if (connection) ++at_work_;
  lock.unlock();

  Status outcome = connection ? CatchUp(*connection) : Failure(connection.error());
  if (outcome) outcome = work(*connection);
  const bool is_reusable = connection && connection->IsReusable();

  lock.lock();
  if (outcome) up_.Set(1);
  if (connection) --at_work_;
  if (is_reusable) idle_.push_back({std::move(*connection), steady_clock::now()});
  borrowed_.Set(static_cast<std::int64_t>(--lent_));
  came_back_.notify_one();
  returned_.notify_one();
  return outcome;
}

Result<Connection> Database::Take(std::unique_lock<std::mutex>& lock, Instant deadline) {
  while (true) {
    while (!idle_.empty()) {
      Connection kept = std::move(idle_.back().connection);
      idle_.pop_back();
      if (kept.IsReusable()) return kept;
    }
    lock.unlock();
    Result<Connection> opened = Open();
    lock.lock();
    if (opened || (idle_.empty() && at_work_ == 0) || steady_clock::now() >= deadline) return opened;
    if (idle_.empty()) came_back_.wait_for(lock, kPauseBetweenTries);
  }
}

// The last one stays, so that the node can work while others fill the server.
void Database::CloseIdle() {
  const std::scoped_lock lock(mutex_);
  while (idle_.size() > 1 && steady_clock::now() - idle_.front().since > kIdleSpan) idle_.erase(idle_.begin());
}

Result<Connection> Database::Open() {
  std::unique_lock lock(mutex_);
  if (refusal_) {
    if (steady_clock::now() < next_try_) return Failure(*refusal_);
    next_try_ = steady_clock::now() + config_.timeout;
  }
  lock.unlock();
  Result<Connection> connection = Connection::Open(config_);
  lock.lock();
  refusal_ = connection ? std::nullopt : std::optional(connection.error());
  next_try_ = steady_clock::now() + kPauseBetweenTries;
  up_.Set(connection ? 1 : 0);
  return connection;
}

Status Database::CatchUp(Connection& connection) {
  std::unique_lock lock(mutex_);
  if (pending_.empty()) return {};
  // They stay listed meanwhile, so that other threads wait for them too, in the database.
  const std::vector<Part> parts = pending_;
  lock.unlock();
  MANX_TRY(Migrate(connection, config_.schema, parts));
  lock.lock();
  for (const Part& part : parts) std::erase_if(pending_, [&](const Part& each) { return each.name == part.name; });
  return {};
}

}  // namespace manx::postgres
