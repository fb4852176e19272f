#include "postgres/migrations.h"

namespace manx::postgres {
namespace {

Status RunSteps(Connection& transaction, const Part& part) {
  MANX_ASSIGN(const Rows rows, transaction.Run("SELECT version FROM versions WHERE part = $1", {part.name}));
  const auto version = static_cast<std::size_t>(rows.empty() ? 0 : rows.Int(0, 0));
  if (version > part.steps.size()) {
    return Fail(ErrorCode::kCorrupt,
                "PostgreSQL holds version {} of the tables of {}, and this Manx knows up to {}; run a newer Manx",
                version, part.name, part.steps.size());
  }
  if (version == part.steps.size()) return {};
  for (std::size_t step = version; step < part.steps.size(); ++step) MANX_TRY(transaction.RunScript(part.steps[step]));
  MANX_TRY(transaction.Run("INSERT INTO versions VALUES ($1, $2) ON CONFLICT (part) DO UPDATE SET version = $2",
                           {part.name, part.steps.size()}));
  return {};
}

}  // namespace

Status Migrate(Connection& connection, const std::string& schema, std::span<const Part> parts) {
  return connection.Transact([&](Connection& session) -> Status {
    MANX_TRY(session.Run("SELECT pg_advisory_xact_lock(hashtext('manx migrations'), hashtext($1))", {schema}));
    // IF NOT EXISTS needs the right to create schemas even when this one exists.
    MANX_ASSIGN(const Rows found, session.Run("SELECT 1 FROM pg_namespace WHERE nspname = $1", {schema}));
    if (found.empty()) MANX_TRY(session.RunScript(fmt::format("CREATE SCHEMA \"{}\"", schema)));
    MANX_TRY(session.RunScript("CREATE TABLE IF NOT EXISTS versions (part text PRIMARY KEY, version bigint NOT NULL)"));
    for (const Part& part : parts) MANX_TRY(RunSteps(session, part));
    return {};
  });
}

}  // namespace manx::postgres
