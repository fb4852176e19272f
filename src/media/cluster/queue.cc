#include "media/cluster/queue.h"

#include "media/cluster/tables.h"
#include "media/common/crypto.h"

namespace manx::media {

using postgres::Value;

std::string Task::Id() const { return DeriveToken(fmt::format("{}/{}/{}", key, static_cast<int>(lane), what)); }

Result<std::optional<Ticket>> Queue::Claim(const Wish& wish) {
  std::string token = RandomToken();
  const auto asked = std::chrono::steady_clock::now();
  postgres::Rows rows(nullptr);
  // In a transaction, or a database that wakes from a hang would still make the claim that this node has given up on.
  const Status claimed = database_.Transact([&](postgres::Connection& connection) -> Status {
    // A task that is due and still has a lease has lost its node, unless the database has only just started.
    MANX_ASSIGN(rows, connection.Run(
                          R"sql(
      UPDATE media_jobs
      SET deaths = deaths + (lease IS NOT NULL)::int, lease = $1, due = now() + $2 * interval '1 us', progress = 0
      WHERE id = (
        SELECT id FROM unnest($3) wished, LATERAL (
          SELECT id, place FROM media_jobs
          WHERE lane = wished AND due <= now() AND bytes <= $4 AND deaths + (lease IS NOT NULL)::int <> $5
            AND (lease IS NULL OR ($6 AND pg_postmaster_start_time() < now() - $2 * interval '1 us'))
          ORDER BY place LIMIT 1 FOR UPDATE SKIP LOCKED) firsts
        ORDER BY place LIMIT 1)
      RETURNING key, lane, what, bytes, deaths)sql",
                          {token, leases_.span().count(), Value::IntList(wish.lanes), wish.bytes_max,
                           wish.takes_last_tries ? -1 : static_cast<int>(kDeathsMax) - 1, leases_.MayTakeOver(asked)}));
    return {};
  });
  if (!claimed) return leases_.NoteOutage(), Failure(claimed.error());
  if (rows.empty()) return std::nullopt;
  Ticket ticket = Hold({std::string(rows.Text(0, 0)), static_cast<QueueLane>(rows.Int(0, 1)),
                        std::string(rows.Text(0, 2)), static_cast<std::uint64_t>(rows.Int(0, 3))},
                       std::move(token));
  ticket.deaths = static_cast<std::size_t>(rows.Int(0, 4));
  return ticket;
}

Ticket Queue::Hold(Task task, std::string token) {
  auto lease = leases_.Hold(Lease::Table::kJobs, task.Id(), std::move(token));
  return {std::move(task), std::move(lease)};
}

Status Queue::Add(postgres::Connection& connection, std::span<const Task> tasks, std::size_t ahead, Duration delay) {
  if (tasks.empty()) return {};
  std::vector<std::string> ids;
  std::vector<std::int64_t> lanes;
  std::vector<std::string> whats;
  std::vector<std::int64_t> bytes;
  for (const Task& task : tasks) {
    ids.push_back(task.Id());
    lanes.push_back(static_cast<std::int64_t>(task.lane));
    whats.push_back(task.what);
    bytes.push_back(static_cast<std::int64_t>(task.bytes));
  }
  // Each task of an Assembly stands in line as if it had come a little after the one before.
  MANX_TRY(connection.Run(R"sql(
      INSERT INTO media_jobs (id, key, lane, what, bytes, place, due)
      SELECT id, $1, lane, what, bytes, now() + ($6 + number) * interval '100 ms', now() + $7 * interval '1 us'
      FROM unnest($2, $3, $4, $5) WITH ORDINALITY AS added (id, lane, what, bytes, number)
      ON CONFLICT DO NOTHING)sql",
                          {tasks.front().key, Value::TextList(ids), Value::IntList(lanes), Value::TextList(whats),
                           Value::IntList(bytes), ahead, delay.count()}));
  return {};
}

Status Queue::AddClaimed(postgres::Connection& connection, const Task& task, const std::string& token) {
  MANX_TRY(
      connection.Run("INSERT INTO media_jobs (id, key, lane, what, bytes, place, lease, due) "
                     "VALUES ($1, $2, $3, $4, 0, now(), $5, now() + $6 * interval '1 us')",
                     {task.Id(), task.key, static_cast<int>(task.lane), task.what, token, leases_.span().count()}));
  return {};
}

Result<bool> Queue::Finish(postgres::Connection& connection, const Ticket& ticket) {
  MANX_ASSIGN(const auto rows, connection.Run("DELETE FROM media_jobs WHERE id = $1 AND lease = $2",
                                              {ticket.lease->id, ticket.lease->token}));
  return rows.affected() == 1;
}

Result<bool> Queue::Release(postgres::Connection& connection, const Ticket& ticket, Duration pause) {
  MANX_ASSIGN(const auto rows, connection.Run("UPDATE media_jobs SET lease = NULL, bytes = $3, "
                                              "due = now() + $4 * interval '1 us' WHERE id = $1 AND lease = $2",
                                              {ticket.lease->id, ticket.lease->token, ticket.bytes, pause.count()}));
  MANX_TRY(connection.Notify(kChannel, kJobsCame + ticket.key));
  return rows.affected() == 1;
}

Status Queue::Release(const Ticket& ticket, Duration pause) {
  return database_.Transact(
      [&](postgres::Connection& connection) { return Release(connection, ticket, pause).map([](bool) {}); });
}

}  // namespace manx::media
