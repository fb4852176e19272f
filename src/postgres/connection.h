#pragma once

#include <chrono>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "postgres/config.h"
#include "postgres/values.h"

struct pg_conn;

namespace manx::postgres {

// One session, whose tables are those of the configured schema. One thread uses it at a time, and never an event loop.
//
// The server ends a statement, a wait for a lock, and a transaction that stands idle, after the time-out; so a frozen
// node frees its locks. Failures are:
//   kUnavailable      the database is away, slow, read-only or deadlocked. A commit may yet have happened
//   kConflict         a constraint
//   kInvalidArgument  a value that its type does not take
//   kTooLarge, kNoSpace, and for anything else kIo
class Connection {
 public:
  static Result<Connection> Open(const Config& config);

  // One statement, with $1, $2... for `values`.
  Result<Rows> Run(const std::string& sql, std::initializer_list<Value> values = {});
  // Several statements, without parameters.
  Status RunScript(const std::string& sql);

  // Commits what `work` did at READ COMMITTED, or rolls it back when `work` fails. For another level, begin `work` with
  // SET TRANSACTION.
  Status Transact(const std::function<Status(Connection&)>& work);

  // Channels belong to the schema. Their names are identifiers of up to 20 bytes. In a transaction, Notify() takes
  // effect with the commit.
  Status Listen(std::string_view channel);
  Status Notify(std::string_view channel, std::string_view payload = "");
  // The payloads that have come, or else the first to come within `patience`, or none.
  Result<std::vector<std::string>> AwaitNotices(Duration patience);

  // False once the server has hung up or gone silent, and inside a transaction. It does not wait.
  [[nodiscard]] bool IsReusable();

 private:
  using Deadline = std::chrono::steady_clock::time_point;

  Connection(pg_conn* handle, const Config& config);
  Result<Rows> Collect(int was_sent);
  Status AwaitAnswer(Deadline deadline);
  Failure Lose(std::string_view why);

  std::unique_ptr<pg_conn, void (*)(pg_conn*)> handle_;  // Null once it is lost.
  std::string schema_;
  Duration timeout_;
};

}  // namespace manx::postgres
