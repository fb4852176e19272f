#include "postgres/connection.h"

#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace manx::postgres {
namespace {

using std::chrono::steady_clock;

// So that the server's own time-out, which spares the connection, comes first.
constexpr std::chrono::milliseconds kGrace{500};
constexpr int kBinary = 1;

std::string_view FirstLine(std::string_view text) { return Trim(text.substr(0, text.find('\n'))); }

Failure Away(std::string_view why) {
  return Fail(ErrorCode::kUnavailable, "PostgreSQL is not available: {}", FirstLine(why));
}

Failure FailureOf(const PGresult* result) {
  const char* const field = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  const char* const message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  if (field == nullptr || message == nullptr) return Away(PQresultErrorMessage(result));
  const std::string_view state = field;
  const auto fail = [&](ErrorCode code) { return Fail(code, "PostgreSQL: {}", message); };
  if (state == "53100") return fail(ErrorCode::kNoSpace);
  if (state.starts_with("22")) return fail(ErrorCode::kInvalidArgument);
  if (state.starts_with("23")) return fail(ErrorCode::kConflict);
  if (state.starts_with("54")) return fail(ErrorCode::kTooLarge);
  for (const std::string_view passing : {"08", "25006", "25P03", "40", "53", "55P03", "57", "58"}) {
    if (state.starts_with(passing)) return Away(message);
  }
  return fail(ErrorCode::kIo);
}

bool AwaitSocket(PGconn* handle, int events, steady_clock::time_point deadline) {
  pollfd watched{PQsocket(handle), static_cast<short>(events), 0};
  while (true) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_clock::now()).count();
    const int ready = poll(&watched, 1, static_cast<int>(std::max<std::int64_t>(left, 0)));
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

}  // namespace

Connection::Connection(pg_conn* handle, const Config& config)
    : handle_(handle, PQfinish), schema_(config.schema), timeout_(config.timeout) {}

Result<Connection> Connection::Open(const Config& config) {
  // What stands before the URL gives way to it.
  const std::string seconds = std::to_string(std::chrono::ceil<std::chrono::seconds>(config.timeout).count());
  const auto names = std::to_array<const char*>({"connect_timeout", "fallback_application_name", "keepalives_idle",
                                                 "target_session_attrs", "dbname", "client_encoding", nullptr});
  const auto values =
      std::to_array<const char*>({seconds.c_str(), "manx", "30", "read-write", config.url.c_str(), "UTF8", nullptr});
  Connection connection(PQconnectdbParams(names.data(), values.data(), 1), config);
  PGconn* const handle = connection.handle_.get();
  if (PQstatus(handle) != CONNECTION_OK || PQsetnonblocking(handle, 1) != 0) return Away(PQerrorMessage(handle));
  PQsetNoticeProcessor(handle, [](void*, const char*) {}, nullptr);
  // Every level of synchronous_commit but `off` syncs the primary's log.
  MANX_TRY(connection.RunScript(fmt::format(
      "SET search_path = \"{0}\"; SET statement_timeout = {1}; SET idle_in_transaction_session_timeout = {1};"
      "SET default_transaction_isolation = 'read committed';"
      "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'",
      config.schema, std::chrono::ceil<std::chrono::milliseconds>(config.timeout).count())));
  return connection;
}

Result<Rows> Connection::Run(const std::string& sql, std::initializer_list<Value> values) {
  if (!handle_) return Away("the connection was lost");
  std::vector<Oid> types;
  std::vector<const char*> starts;
  std::vector<int> lengths;
  for (const Value& value : values) {
    types.push_back(value.type_);
    starts.push_back(value.bytes_ ? value.bytes_->data() : nullptr);
    lengths.push_back(value.bytes_ ? static_cast<int>(value.bytes_->size()) : 0);
  }
  const std::vector<int> formats(values.size(), kBinary);
  return Collect(PQsendQueryParams(handle_.get(), sql.c_str(), static_cast<int>(values.size()), types.data(),
                                   starts.data(), lengths.data(), formats.data(), kBinary));
}

Status Connection::RunScript(const std::string& sql) {
  if (!handle_) return Away("the connection was lost");
  MANX_TRY(Collect(PQsendQuery(handle_.get(), sql.c_str())));
  return {};
}

Status Connection::Transact(const std::function<Status(Connection&)>& work) {
  MANX_TRY(RunScript("BEGIN"));
  Status outcome = work(*this);
  // COMMIT would succeed, and roll back.
  if (outcome && PQtransactionStatus(handle_.get()) == PQTRANS_INERROR) outcome = Away("a transaction failed");
  if (outcome) return RunScript("COMMIT");
  if (!RunScript("ROLLBACK")) handle_.reset();
  return outcome;
}

Status Connection::Listen(std::string_view channel) {
  return RunScript(fmt::format("LISTEN \"{}.{}\"", schema_, channel));
}

Status Connection::Notify(std::string_view channel, std::string_view payload) {
  MANX_TRY(Run("SELECT pg_notify($1, $2)", {fmt::format("{}.{}", schema_, channel), payload}));
  return {};
}

Result<std::vector<std::string>> Connection::AwaitNotices(Duration patience) {
  if (!handle_) return Away("the connection was lost");
  const Deadline deadline = steady_clock::now() + patience;
  std::vector<std::string> payloads;
  do {
    if (PQconsumeInput(handle_.get()) == 0) return Lose(PQerrorMessage(handle_.get()));
    while (PGnotify* const notice = PQnotifies(handle_.get())) {
      payloads.emplace_back(notice->extra);
      PQfreemem(notice);
    }
  } while (payloads.empty() && AwaitSocket(handle_.get(), POLLIN, deadline));
  return payloads;
}

bool Connection::IsReusable() {
  // A server that stops sends its reason, and then hangs up.
  while (handle_ && AwaitSocket(handle_.get(), POLLIN, {})) {
    if (PQconsumeInput(handle_.get()) == 0) handle_.reset();
  }
  return PQtransactionStatus(handle_.get()) == PQTRANS_IDLE;
}

Result<Rows> Connection::Collect(int was_sent) {
  if (was_sent == 0) return Lose(PQerrorMessage(handle_.get()));
  const Deadline deadline = steady_clock::now() + timeout_ + kGrace;
  Result<Rows> answer = Rows(nullptr);
  while (true) {
    if (const Status arrived = AwaitAnswer(deadline); !arrived)
      return Failure(answer ? arrived.error() : answer.error());
    PGresult* const result = PQgetResult(handle_.get());
    if (result == nullptr) return answer;
    Rows rows(result);
    if (!answer) continue;
    const ExecStatusType status = PQresultStatus(result);
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) {
      answer = std::move(rows);
    } else {
      answer = FailureOf(result);
    }
  }
}

Status Connection::AwaitAnswer(Deadline deadline) {
  while (true) {
    const int unsent = PQflush(handle_.get());
    if (unsent < 0) return Lose(PQerrorMessage(handle_.get()));
    if (unsent == 0 && PQisBusy(handle_.get()) == 0) return {};
    if (!AwaitSocket(handle_.get(), unsent == 0 ? POLLIN : POLLIN | POLLOUT, deadline))
      return Lose(fmt::format("it gave no answer within {}", FormatDuration(timeout_)));
    if (PQconsumeInput(handle_.get()) == 0) return Lose(PQerrorMessage(handle_.get()));
  }
}

Failure Connection::Lose(std::string_view why) {
  Failure failure = Away(why);  // The handle may own `why`.
  handle_.reset();
  return failure;
}

}  // namespace manx::postgres
