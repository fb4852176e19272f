#include "postgres/roster.h"

#include <algorithm>
#include <thread>

namespace manx::postgres {
namespace {

using std::chrono::steady_clock;

constexpr Duration kFirstPause{300};
constexpr Duration kPauseMax = std::chrono::milliseconds(50);

}  // namespace

Roster::Roster(const RevisionLog& log, Duration lease, Metrics& metrics)
    : log_(log),
      lease_(lease),
      nodes_gauge_(metrics.GetGauge("manx_postgres_log_nodes", "Nodes that follow the log, as this one last saw.",
                                    {{"log", log.name()}})) {}

Status Roster::Renew(Connection& connection) {
  // A renewal that timed out may arrive after its successor.
  MANX_TRY(
      connection.Run("INSERT INTO log_followers AS known VALUES ($1, $2, $3, $4) "
                     "ON CONFLICT (log, node) DO UPDATE SET renewals = greatest(known.renewals, $3)",
                     {log_.name(), self_, ++renewals_, lease_.count()}));
  MANX_ASSIGN(const Nodes others, ReadOthers(connection));
  for (const auto& [id, node] : others) {
    if (steady_clock::now() < node.lapses) continue;
    MANX_TRY(connection.Run("DELETE FROM log_followers WHERE log = $1 AND node = $2 AND renewals = $3",
                            {log_.name(), id, node.renewals}));
  }
  return {};
}

Status Roster::Report(Connection& connection, Position applied) {
  // A report that a crash loses only makes writers wait, so it needs no sync. The stamp keeps a revision that a restore
  // has undone from passing for the new one of its number.
  MANX_TRY(connection.Run(R"(
    UPDATE log_followers SET applied = $3 WHERE log = $1 AND node = $2 AND applied <> $3
      AND (EXISTS (SELECT 1 FROM log_records WHERE log = $1 AND revision = $3 AND stamp = $4)
        OR EXISTS (SELECT 1 FROM log_snapshots WHERE log = $1 AND revision = $3 AND stamp = $4))
    RETURNING set_config('synchronous_commit', 'off', true))",
                          {log_.name(), self_, applied.revision, applied.stamp}));
  return {};
}

Status Roster::Leave(Connection& connection) {
  MANX_TRY(connection.Run("DELETE FROM log_followers WHERE log = $1 AND node = $2", {log_.name(), self_}));
  return {};
}

Result<Roster::Nodes> Roster::ReadOthers(Connection& connection) {
  MANX_ASSIGN(
      const Rows rows,
      connection.Run("SELECT node, renewals, lease_micros, applied FROM log_followers WHERE log = $1 AND node <> $2",
                     {log_.name(), self_}));
  const Instant now = steady_clock::now();
  Nodes nodes;
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    Node node{.renewals = rows.Int(i, 1), .lapses = now + Duration(rows.Int(i, 2))};
    const auto known = seen_.find(rows.Int(i, 0));
    if (known != seen_.end() && known->second.renewals == node.renewals) node = known->second;
    node.applied = static_cast<std::uint64_t>(rows.Int(i, 3));
    nodes.emplace(rows.Int(i, 0), node);
  }
  nodes_gauge_.Set(std::ssize(nodes) + 1);
  return seen_ = std::move(nodes);
}

Status Roster::AwaitAll(Connection& connection, std::uint64_t revision) {
  MANX_ASSIGN(Nodes awaited, ReadOthers(connection));
  Await(connection, revision, Instant::max(), awaited);
  return {};
}

void Roster::AwaitLive(Connection& connection, std::uint64_t revision, Duration patience) {
  Nodes awaited = ReadOthers(connection).value_or(Nodes());
  std::erase_if(awaited, [](const auto& entry) { return entry.second.is_overdue; });
  Await(connection, revision, steady_clock::now() + patience, awaited);
  const std::scoped_lock lock(mutex_);
  for (auto& [id, node] : seen_) node.is_overdue |= awaited.contains(id);
}

void Roster::Await(Connection& connection, std::uint64_t revision, Instant deadline, Nodes& awaited) {
  for (Duration pause = kFirstPause;; pause = std::min(pause * 3 / 2, kPauseMax)) {
    const Instant now = steady_clock::now();
    std::erase_if(awaited,
                  [&](const auto& entry) { return entry.second.applied >= revision || now >= entry.second.lapses; });
    if (awaited.empty() || now >= deadline) return;
    std::this_thread::sleep_for(pause);
    // Without the database, the leases still run out. Later renewals do not count, since they come with the revision.
    const Result<Nodes> latest = ReadOthers(connection);
    if (!latest) continue;
    std::erase_if(awaited, [&](const auto& entry) { return !latest->contains(entry.first); });
    for (auto& [id, node] : awaited) node.applied = latest->at(id).applied;
  }
}

}  // namespace manx::postgres
