#include "postgres/copy_mark.h"

#include <utility>

#include "base/logging.h"

namespace manx::postgres {

CopyMark::CopyMark(Database& database, std::string what, std::string digest)
    : database_(database), what_(std::move(what)), digest_(std::move(digest)) {
  database_.Declare(
      {"copy_marks", {"CREATE TABLE copy_marks (what text PRIMARY KEY, digest text NOT NULL, counts bigint[])"}});
}

Result<std::vector<std::int64_t>> CopyMark::Check() {
  MANX_ASSIGN(const Rows other,
              database_.Run("SELECT FROM copy_marks WHERE what = $1 AND digest <> $2", {what_, digest_}));
  if (!other.empty()) {
    return Fail(ErrorCode::kConflict,
                "the folder's {} changed after an earlier `manx migrate` into this schema, or that copied another "
                "folder; the two cannot be merged, so migrate into an empty schema (cluster.postgres.schema)",
                what_);
  }
  MANX_ASSIGN(const Rows rows, database_.Run("SELECT unnest(counts) FROM copy_marks WHERE what = $1", {what_}));
  std::vector<std::int64_t> counts(rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row) counts[row] = rows.Int(row, 0);
  if (!counts.empty()) LogInfo("an earlier run copied the folder's {}; the counts are those of that run", what_);
  return counts;
}

Status CopyMark::Begin() {
  MANX_TRY(database_.Run("INSERT INTO copy_marks VALUES ($1, $2) ON CONFLICT DO NOTHING", {what_, digest_}));
  MANX_TRY(Check());
  return {};
}

Status CopyMark::Finish(const std::vector<std::int64_t>& counts) {
  MANX_TRY(database_.Run("UPDATE copy_marks SET counts = $2 WHERE what = $1", {what_, Value::IntList(counts)}));
  return {};
}

}  // namespace manx::postgres
