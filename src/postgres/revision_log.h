// A numbered list of records that several nodes append to and read, and a snapshot that stands for its older part.
//
// Each revision has a random stamp and names its parent's. So a node notices when the database has gone back, as after
// a restore, even if as many revisions have been made since.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "postgres/database.h"

namespace manx::postgres {

struct Position {
  std::uint64_t revision = 0;
  std::int64_t stamp = 0;

  bool operator==(const Position&) const = default;
};

struct Head {
  Position position;
  std::int64_t turn = 0;    // Counts the appends, empty ones too.
  std::uint64_t bytes = 0;  // Of all the records that there have ever been.
  std::uint64_t bytes_since_snapshot = 0;
  std::uint64_t snapshot_bytes = 0;
};

struct Revision {
  Position position;
  std::int64_t parent = 0;
  std::string record;
};

struct Snapshot {
  Position position;
  std::vector<std::string> parts;
};

// It holds no state, so any thread may call it with a connection of its own.
class RevisionLog {
 public:
  // Declares the tables. `name` is an identifier, and also the channel on which appends are announced.
  RevisionLog(Database& database, std::string name);

  [[nodiscard]] const std::string& name() const { return name_; }

  Result<Head> ReadHead(Connection& connection) const;
  // Keeps other writers out until the transaction ends.
  Status Lock(Connection& transaction) const;

  // The first few that the log still has after `after`, up to `last`. At least one, if there is any.
  Result<std::vector<Revision>> Read(Connection& connection, std::uint64_t after, std::uint64_t last) const;
  // Shows `visit` all the records after `after`, up to `last`. Fails if one is gone.
  Status Visit(Connection& connection, std::uint64_t after, std::uint64_t last,
               const std::function<Status(std::string_view record)>& visit) const;
  // One statement, so a node that freezes leaves no lock behind. Gives the new head, or nothing if another append has
  // come since `head` was read. An append of no records also shuts out those that were planned before it.
  Result<std::optional<Head>> Append(Connection& connection, const Head& head,
                                     std::span<const std::string> records) const;

  // Each of these two is a transaction. Before the first snapshot there is an empty one, of revision 0.
  Result<Snapshot> ReadSnapshot(Connection& connection) const;
  // `parts` stand for all up to `head`. It drops the records that the previous snapshot stood for, so that a node which
  // is only a little behind need not reload. False if another node has written a later one, or is at it.
  Result<bool> WriteSnapshot(Connection& connection, const Head& head, std::span<const std::string> parts) const;

  // Makes a log that has no revision yet begin with a snapshot of `revision`. It must be locked.
  Status Seed(Connection& transaction, std::uint64_t revision, std::span<const std::string> parts) const;

 private:
  Status ReplaceSnapshot(Connection& transaction, const Head& head, std::span<const std::string> parts) const;

  const std::string name_;
};

// Differs between calls, processes and machines.
std::int64_t RandomStamp();

}  // namespace manx::postgres
