#include "experiments/postgres/sticky_table.h"

#include <algorithm>
#include <vector>

namespace manx::experiments {
namespace {

using postgres::Rows;

constexpr std::size_t kStatementRowsMax = 2000;

StickyDocument DocumentOf(std::string_view stored) {
  ByteReader in(stored);
  return ReadDocument(in);
}

Status Store(postgres::Connection& transaction, const StickyDocuments& before, const StickyDocuments& after) {
  std::vector<std::string> forgotten;
  std::vector<std::string> units;
  std::vector<std::string> documents;
  for (const auto& [unit, document] : after) {
    if (document == before.at(unit)) continue;
    (document.empty() ? forgotten : units).push_back(unit);
    if (document.empty()) continue;
    Buffer stored;
    PutDocument(stored, document);
    documents.emplace_back(stored.view());
  }
  if (!forgotten.empty())
    MANX_TRY(transaction.Run("DELETE FROM sticky_units WHERE unit = ANY($1)", {postgres::Value::BytesList(forgotten)}));
  if (units.empty()) return {};
  MANX_TRY(
      transaction.Run("INSERT INTO sticky_units SELECT * FROM unnest($1, $2) ON CONFLICT (unit) DO UPDATE SET document "
                      "= excluded.document",
                      {postgres::Value::BytesList(units), postgres::Value::BytesList(documents)}));
  return {};
}

}  // namespace

void DeclareStickyTable(postgres::Database& database) {
  database.Declare({"sticky", {"CREATE TABLE sticky_units (unit bytea PRIMARY KEY, document bytea NOT NULL)"}});
}

Result<StickyDocuments> ReadStickyRows(postgres::Connection& connection, std::span<const StickyChange> changes) {
  StickyDocuments documents;
  std::vector<std::string> units;
  for (const StickyChange& change : changes) {
    if (documents.try_emplace(change.unit).second) units.push_back(change.unit);
  }
  MANX_ASSIGN(const Rows rows, connection.Run("SELECT unit, document FROM sticky_units WHERE unit = ANY($1)",
                                              {postgres::Value::BytesList(units)}));
  for (std::size_t i = 0; i < rows.size(); ++i) documents[std::string(rows.Text(i, 0))] = DocumentOf(rows.Text(i, 1));
  return documents;
}

Result<StickyDocument> ReadStickyRow(postgres::Database& database, std::string_view unit) {
  MANX_ASSIGN(const Rows rows,
              database.Run("SELECT document FROM sticky_units WHERE unit = $1", {postgres::Value::Bytes(unit)}));
  return rows.empty() ? StickyDocument() : DocumentOf(rows.Text(0, 0));
}

Result<bool> ScanStickyRows(postgres::Connection& connection,
                            const std::function<bool(std::string_view, StickyDocument)>& visit) {
  for (std::string last;;) {
    MANX_ASSIGN(const Rows rows,
                connection.Run("SELECT unit, document FROM sticky_units WHERE unit > $1 ORDER BY unit LIMIT $2",
                               {postgres::Value::Bytes(last), kStatementRowsMax}));
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (!visit(rows.Text(i, 0), DocumentOf(rows.Text(i, 1)))) return false;
    }
    if (rows.size() < kStatementRowsMax) return true;
    last = rows.Text(rows.size() - 1, 0);
  }
}

Status EditStickyRows(postgres::Connection& transaction, std::span<const StickyChange> changes,
                      const std::function<void(const StickyChange&, StickyDocument&)>& edit) {
  while (!changes.empty()) {
    const auto batch = changes.first(std::min(changes.size(), kStatementRowsMax));
    changes = changes.subspan(batch.size());
    MANX_ASSIGN(const StickyDocuments before, ReadStickyRows(transaction, batch));
    StickyDocuments after = before;
    for (const StickyChange& change : batch) edit(change, after.at(change.unit));
    MANX_TRY(Store(transaction, before, after));
  }
  return {};
}

}  // namespace manx::experiments
