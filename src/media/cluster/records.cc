#include "media/cluster/records.h"

#include "media/cluster/depot.h"
#include "media/store/ended_assemblies.h"

namespace manx::media {
namespace {

using postgres::Value;

Result<Record> RecordIn(const postgres::Rows& rows) {
  if (rows.empty() || rows.IsNull(0, 0)) return Fail(ErrorCode::kNotFound, "there is no such Assembly");
  return ParseRecord(rows.Text(0, 0));
}

}  // namespace

Result<Record> ParseRecord(std::string_view text) {
  try {
    return Json::parse(text).get<Record>();
  } catch (const Json::exception& exception) {
    return Fail(ErrorCode::kCorrupt, "an Assembly's record is damaged: {}", exception.what());
  }
}

Result<Record> LoadRecord(postgres::Database& database, const std::string& key) {
  return database.Run("SELECT record FROM media_assemblies WHERE key = $1", {key}).and_then(RecordIn);
}

Result<Engine::Page> ListRecords(postgres::Database& database, const std::string& account, const std::string& type,
                                 const ListWindow& window) {
  // In the "C" collation lower() changes only ASCII, as for the keywords.
  MANX_ASSIGN(const auto rows, database.Run(R"sql(
      WITH found AS NOT MATERIALIZED (
        SELECT * FROM media_assemblies
        WHERE type IS NOT NULL AND ($1 = '' OR account = $1) AND ($2 = 'all' OR type = $2) AND created BETWEEN $3 AND $4
          AND (cardinality($5) = 0 OR NOT EXISTS (
            SELECT FROM unnest($5) word WHERE position(word IN convert_to(lower(item COLLATE "C"), 'UTF8')) = 0)))
      SELECT total, item FROM (SELECT count(*) AS total FROM found) counted
      LEFT JOIN (SELECT item, created, key FROM found ORDER BY created DESC, key DESC OFFSET $6 LIMIT $7) page ON true
      ORDER BY created DESC, key DESC)sql",
                                            {account, type, window.from, window.to, Value::BytesList(window.keywords),
                                             window.skipped, window.size}));
  Engine::Page page{.count = static_cast<std::size_t>(rows.Int(0, 0))};
  for (std::size_t row = 0; row < rows.size() && !rows.IsNull(row, 1); ++row)
    page.items.emplace_back(rows.Text(row, 1));
  return page;
}

Result<bool> DropClaim(postgres::Database& database, const Ticket& form) {
  bool dropped = false;
  MANX_TRY(database.Transact([&](postgres::Connection& connection) -> Status {
    MANX_ASSIGN(const auto rows, connection.Run("DELETE FROM media_assemblies WHERE key = $1 AND type IS NULL "
                                                "AND EXISTS (SELECT FROM media_jobs WHERE id = $2 AND lease = $3)",
                                                {form.key, form.lease->id, form.lease->token}));
    dropped = rows.affected() == 1;
    return dropped ? Depot::RemoveFolders(connection, {form.key}) : Status();
  }));
  return dropped;
}

Result<bool> AddClaim(postgres::Connection& connection, const std::string& key) {
  MANX_ASSIGN(const auto rows,
              connection.Run("INSERT INTO media_assemblies (key) VALUES ($1) ON CONFLICT DO NOTHING", {key}));
  return rows.affected() == 1;
}

Status LockAssembly(postgres::Connection& connection, const std::string& key) {
  MANX_TRY(connection.Run("SELECT FROM media_assemblies WHERE key = $1 FOR NO KEY UPDATE", {key}));
  return {};
}

Status ChangeRecord(postgres::Connection& connection, const std::string& key,
                    const std::function<void(Record&)>& change) {
  MANX_ASSIGN(
      Record record,
      connection.Run("SELECT record FROM media_assemblies WHERE key = $1 FOR NO KEY UPDATE", {key}).and_then(RecordIn));
  change(record);
  return SaveRecord(connection, record);
}

Status SaveRecord(postgres::Connection& connection, const Record& record) {
  const Summary summary = Summary::Of(record);
  MANX_TRY(connection.Run(
      "UPDATE media_assemblies SET (type, account, nonce, created, ended, item, record, owes_notification) = "
      "($2, $3, $4, $5, $6, $7, $8, $9) WHERE key = $1",
      {KeyOfAssembly(record.order.id), summary.Type(), summary.account, summary.nonce, summary.created, summary.ended,
       summary.item, record.ended == 0 ? Value(std::nullopt) : Value(JsonText(record)), summary.owes_notification}));
  return {};
}

Status SaveEnd(postgres::Connection& connection, const Record& record) {
  const std::string key = KeyOfAssembly(record.order.id);
  MANX_TRY(SaveRecord(connection, record));
  MANX_TRY(connection.Run(
      "WITH journal AS (DELETE FROM media_entries WHERE key = $1) DELETE FROM media_jobs WHERE key = $1", {key}));
  std::vector<Task> tasks;
  tasks.reserve(record.deliveries.size());
  for (const Delivery& delivery : record.deliveries) tasks.push_back({key, QueueLane::kNotifications, delivery.id});
  return Queue::Add(connection, tasks);
}

}  // namespace manx::media
