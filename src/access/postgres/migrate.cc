#include "access/postgres/migrate.h"

#include <algorithm>

#include "access/journal.h"
#include "access/postgres/shared_backend.h"
#include "access/record.h"

namespace manx::access {
namespace {

std::vector<Change> SortedChanges(const Graph& graph) {
  std::vector<Change> changes;
  graph.Describe([&](const Change& change) { changes.push_back(change); });
  std::ranges::sort(changes);
  return changes;
}

Result<std::vector<Change>> ReadCluster(const postgres::RevisionLog& log, postgres::Connection& connection) {
  Graph graph;
  MANX_ASSIGN(const postgres::Snapshot snapshot, log.ReadSnapshot(connection));
  for (const std::string& part : snapshot.parts) MANX_TRY(LoadRecord(part, graph));
  MANX_ASSIGN(const postgres::Head head, log.ReadHead(connection));
  MANX_TRY(log.Visit(connection, snapshot.position.revision, head.position.revision,
                     [&](std::string_view record) { return LoadRecord(record, graph); }));
  return SortedChanges(graph);
}

}  // namespace

Result<std::vector<storage::Copied>> MigrateToPostgres(storage::FileSystem& files, const storage::Path& data,
                                                       postgres::Database& database) {
  storage::Copied copied{.what = "links of the access graph"};
  MANX_ASSIGN(const auto names, files.List(data));
  if (std::ranges::count(names, "access") == 0) return std::vector{copied};
  Graph graph;
  MANX_ASSIGN(const Journal journal, Journal::Open(files, data / "access", Config().tail_bytes_min, graph));
  if (journal.revision() == 0) return std::vector{copied};

  const postgres::RevisionLog log(database, kAccessLog);
  const std::vector<std::string> parts = EncodeGraph(graph);
  MANX_ASSIGN(postgres::Connection connection, database.Connect());
  MANX_TRY(connection.Transact([&](postgres::Connection& transaction) -> Status {
    MANX_TRY(log.Lock(transaction));
    MANX_ASSIGN(const postgres::Head head, log.ReadHead(transaction));
    return head.position.revision == 0 ? log.Seed(transaction, journal.revision(), parts) : Status();
  }));

  const std::vector<Change> own = SortedChanges(graph);
  MANX_ASSIGN(const std::vector<Change> shared, ReadCluster(log, connection));
  if (shared != own) {
    return Fail(ErrorCode::kConflict,
                "the cluster already has a different access graph, of {} links where the folder's has {}; migrate into "
                "an empty schema, or post the folder's /access/export to the cluster",
                shared.size(), own.size());
  }
  copied.in_folder = own.size();
  copied.arrived = shared.size();
  return std::vector{copied};
}

}  // namespace manx::access
