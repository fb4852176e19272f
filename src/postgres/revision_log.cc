#include "postgres/revision_log.h"

#include <random>
#include <utility>

namespace manx::postgres {
namespace {

constexpr std::size_t kReadRecordsMax = 1000;
constexpr std::size_t kReadBytesMax = std::size_t{8} << 20;  // The record that passes it is the last.

constexpr const char* kTables = R"(
CREATE TABLE log_heads (
  log text PRIMARY KEY,
  revision bigint NOT NULL DEFAULT 0,
  stamp bigint NOT NULL DEFAULT 0,
  turn bigint NOT NULL DEFAULT 0,
  bytes bigint NOT NULL DEFAULT 0);
CREATE TABLE log_records (
  log text,
  revision bigint,
  stamp bigint NOT NULL,
  parent bigint NOT NULL,
  record bytea NOT NULL,
  PRIMARY KEY (log, revision));
CREATE TABLE log_snapshots (
  log text PRIMARY KEY,
  revision bigint NOT NULL DEFAULT 0,
  stamp bigint NOT NULL DEFAULT 0,
  log_bytes bigint NOT NULL DEFAULT 0,
  bytes bigint NOT NULL DEFAULT 0);
CREATE TABLE log_snapshot_parts (
  log text,
  part bigint,
  content bytea NOT NULL,
  PRIMARY KEY (log, part));
CREATE TABLE log_followers (
  log text,
  node bigint,
  renewals bigint NOT NULL,
  lease_micros bigint NOT NULL,
  applied bigint NOT NULL DEFAULT 0,
  PRIMARY KEY (log, node));
)";

std::uint64_t Count(const Rows& rows, std::size_t row, int column) {
  return static_cast<std::uint64_t>(rows.Int(row, column));
}

Failure Missing(std::string_view log) {
  return Fail(ErrorCode::kCorrupt, "PostgreSQL has lost the log of {}; restore it from a backup", log);
}

}  // namespace

std::int64_t RandomStamp() {
  thread_local std::random_device source;
  return std::uniform_int_distribution<std::int64_t>(1)(source);
}

RevisionLog::RevisionLog(Database& database, std::string name) : name_(std::move(name)) {
  database.Declare({"logs", {kTables}});
  database.Declare(
      {name_ + "_log",
       {fmt::format("INSERT INTO log_heads VALUES ('{0}'); INSERT INTO log_snapshots VALUES ('{0}')", name_)}});
}

Result<Head> RevisionLog::ReadHead(Connection& connection) const {
  MANX_ASSIGN(const Rows rows,
              connection.Run("SELECT h.revision, h.stamp, h.turn, h.bytes, h.bytes - s.log_bytes, "
                             "s.bytes FROM log_heads h JOIN log_snapshots s USING (log) WHERE log = $1",
                             {name_}));
  if (rows.empty()) return Missing(name_);
  return Head{.position = {Count(rows, 0, 0), rows.Int(0, 1)},
              .turn = rows.Int(0, 2),
              .bytes = Count(rows, 0, 3),
              .bytes_since_snapshot = Count(rows, 0, 4),
              .snapshot_bytes = Count(rows, 0, 5)};
}

Status RevisionLog::Lock(Connection& transaction) const {
  MANX_TRY(transaction.Run("SELECT 1 FROM log_heads WHERE log = $1 FOR UPDATE", {name_}));
  return {};
}

Result<std::vector<Revision>> RevisionLog::Read(Connection& connection, std::uint64_t after, std::uint64_t last) const {
  MANX_ASSIGN(const Rows rows, connection.Run(R"(
    SELECT revision, stamp, parent, record FROM (
      SELECT *, sum(octet_length(record)) OVER (ORDER BY revision) - octet_length(record) AS earlier_bytes
      FROM log_records WHERE log = $1 AND revision > $2 AND revision <= $3 ORDER BY revision LIMIT $4) AS next
    WHERE earlier_bytes < $5 ORDER BY revision)",
                                              {name_, after, last, kReadRecordsMax, kReadBytesMax}));
  std::vector<Revision> revisions;
  revisions.reserve(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    revisions.push_back({{Count(rows, i, 0), rows.Int(i, 1)}, rows.Int(i, 2), std::string(rows.Text(i, 3))});
  }
  return revisions;
}

Status RevisionLog::Visit(Connection& connection, std::uint64_t after, std::uint64_t last,
                          const std::function<Status(std::string_view)>& visit) const {
  while (after < last) {
    MANX_ASSIGN(const auto revisions, Read(connection, after, last));
    if (revisions.empty() || revisions.back().position.revision != after + revisions.size())
      return Fail(ErrorCode::kUnavailable, "PostgreSQL no longer has revision {} of {}", after + 1, name_);
    for (const Revision& revision : revisions) MANX_TRY(visit(revision.record));
    after += revisions.size();
  }
  return {};
}

Result<std::optional<Head>> RevisionLog::Append(Connection& connection, const Head& head,
                                                std::span<const std::string> records) const {
  Head next = head;
  ++next.turn;
  std::vector<std::int64_t> parents;
  std::vector<std::int64_t> stamps;
  for (const std::string& record : records) {
    parents.push_back(next.position.stamp);
    next.position = {next.position.revision + 1, RandomStamp()};
    stamps.push_back(next.position.stamp);
    next.bytes += record.size();
    next.bytes_since_snapshot += record.size();
  }
  MANX_ASSIGN(const Rows moved,
              connection.Run(R"(
    WITH moved AS (
      UPDATE log_heads SET turn = turn + 1, revision = $5, stamp = $6, bytes = $7
      WHERE log = $1 AND turn = $2 AND revision = $3 AND stamp = $4 RETURNING 1),
    added AS (
      INSERT INTO log_records SELECT $1, $3 + place, stamp, parent, record
      FROM moved, unnest($8, $9, $10) WITH ORDINALITY AS given (stamp, parent, record, place))
    SELECT 1 FROM moved)",
                             {name_, head.turn, head.position.revision, head.position.stamp, next.position.revision,
                              next.position.stamp, next.bytes, Value::IntList(stamps), Value::IntList(parents),
                              Value::BytesList(records)}));
  if (moved.empty()) return std::nullopt;
  // Followers also poll, so a lost notice only delays them.
  if (!records.empty()) std::ignore = connection.Notify(name_);
  return next;
}

Result<Snapshot> RevisionLog::ReadSnapshot(Connection& connection) const {
  Snapshot snapshot;
  MANX_TRY(connection.Transact([&](Connection& transaction) -> Status {
    MANX_TRY(transaction.RunScript("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"));
    MANX_ASSIGN(const Rows rows, transaction.Run("SELECT revision, stamp FROM log_snapshots WHERE log = $1", {name_}));
    if (rows.empty()) return Missing(name_);
    snapshot.position = {Count(rows, 0, 0), rows.Int(0, 1)};
    while (true) {
      MANX_ASSIGN(const Rows part,
                  transaction.Run("SELECT content FROM log_snapshot_parts WHERE log = $1 AND part = $2",
                                  {name_, snapshot.parts.size()}));
      if (part.empty()) return {};
      snapshot.parts.emplace_back(part.Text(0, 0));
    }
  }));
  return snapshot;
}

Result<bool> RevisionLog::WriteSnapshot(Connection& connection, const Head& head,
                                        std::span<const std::string> parts) const {
  bool written = false;
  MANX_TRY(connection.Transact([&](Connection& transaction) -> Status {
    MANX_ASSIGN(const Rows previous, transaction.Run(R"(
      SELECT revision FROM log_snapshots WHERE log = $1 AND revision < $2
        AND EXISTS (SELECT 1 FROM log_records WHERE log = $1 AND revision = $2 AND stamp = $3)
      FOR UPDATE SKIP LOCKED)",
                                                     {name_, head.position.revision, head.position.stamp}));
    if (previous.empty()) return {};
    MANX_TRY(transaction.Run("DELETE FROM log_records WHERE log = $1 AND revision <= $2", {name_, previous.Int(0, 0)}));
    written = true;
    return ReplaceSnapshot(transaction, head, parts);
  }));
  return written;
}

Status RevisionLog::Seed(Connection& transaction, std::uint64_t revision, std::span<const std::string> parts) const {
  const Head head{.position = {revision, RandomStamp()}};
  MANX_TRY(transaction.Run("UPDATE log_heads SET turn = turn + 1, revision = $2, stamp = $3 WHERE log = $1",
                           {name_, revision, head.position.stamp}));
  MANX_TRY(ReplaceSnapshot(transaction, head, parts));
  return transaction.Notify(name_);
}

Status RevisionLog::ReplaceSnapshot(Connection& transaction, const Head& head,
                                    std::span<const std::string> parts) const {
  MANX_TRY(transaction.Run("DELETE FROM log_snapshot_parts WHERE log = $1", {name_}));
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    MANX_TRY(transaction.Run("INSERT INTO log_snapshot_parts VALUES ($1, $2, $3)", {name_, i, Value::Bytes(parts[i])}));
    bytes += parts[i].size();
  }
  MANX_TRY(
      transaction.Run("UPDATE log_snapshots SET revision = $2, stamp = $3, log_bytes = $4, bytes = $5 WHERE log = $1",
                      {name_, head.position.revision, head.position.stamp, head.bytes, bytes}));
  return {};
}

}  // namespace manx::postgres
