#include "experiments/postgres/migrate.h"

#include <algorithm>
#include <utility>

#include "base/hash.h"
#include "base/text.h"
#include "experiments/postgres/shared_flag_store.h"
#include "experiments/postgres/sticky_table.h"
#include "experiments/sticky/sticky_files.h"
#include "postgres/copy_mark.h"
#include "storage/log.h"
#include "storage/log_reader.h"

namespace manx::experiments {
namespace {

using postgres::Connection;
using postgres::Head;
using postgres::RevisionLog;

constexpr std::size_t kBatchUnits = 2000;

Result<bool> Holds(storage::FileSystem& files, const storage::Path& folder, std::string_view name) {
  MANX_ASSIGN(const auto names, files.List(folder));
  return std::ranges::count(names, name) > 0;
}

// The log is locked.
Result<Head> AppendOne(const RevisionLog& log, Connection& transaction, const Head& head, std::string_view record) {
  MANX_ASSIGN(const auto next, log.Append(transaction, head, std::vector{std::string(record)}));
  if (!next) return Fail(ErrorCode::kUnavailable, "the log of {} moved while it was locked", log.name());
  return *next;
}

Status CopyHistory(storage::LogReader reader, std::uint64_t end, const RevisionLog& log, Connection& transaction) {
  MANX_TRY(log.Lock(transaction));
  MANX_ASSIGN(Head head, log.ReadHead(transaction));
  MANX_TRY(log.Visit(transaction, 0, std::min(end, head.position.revision), [&](std::string_view theirs) -> Status {
    MANX_ASSIGN(const std::string_view own, reader.Next());
    if (own == theirs) return {};
    return Fail(ErrorCode::kConflict,
                "the cluster already has different flags, from revision {} on; migrate into an empty schema, or import "
                "the folder's /experiments/admin/payload into the cluster",
                reader.position());
  }));
  while (reader.position() < end) {
    MANX_ASSIGN(const std::string_view record, reader.Next());
    MANX_TRY(DecodeChange(record));
    MANX_ASSIGN(head, AppendOne(log, transaction, head, record));
  }
  return {};
}

std::uint64_t CountPhases(const Definitions& definitions) {
  std::uint64_t count = 0;
  for (const auto& [key, phases] : definitions.experiments) count += phases.size();
  return count;
}

// The cluster's side is counted at the folder's last revision, since it may have gone on from there.
Status CopyFlags(storage::FileSystem& files, const storage::Path& folder, const RevisionLog& log,
                 Connection& connection, Replay& own, Replay& arrived) {
  MANX_ASSIGN(const auto source, storage::Log::Open(files, folder, {}));
  MANX_TRY(connection.Transact([&](Connection& transaction) {
    return CopyHistory(storage::LogReader(files, folder, 0), source->end(), log, transaction);
  }));
  for (storage::LogReader reader(files, folder, 0); reader.position() < source->end();) {
    MANX_ASSIGN(const std::string_view record, reader.Next());
    MANX_TRY(own.Add(record));
  }
  return log.Visit(connection, 0, source->end(), [&](std::string_view record) { return arrived.Add(record); });
}

Status ForEachBatch(storage::FileSystem& files, const storage::Path& folder,
                    const std::function<Status(std::span<const StickyChange>)>& visit) {
  std::vector<StickyChange> batch;
  MANX_TRY(ScanStickyFolder(files, folder, [&](StickyChange unit) {
    batch.push_back(std::move(unit));
    return batch.size() < kBatchUnits ? Status() : visit(std::exchange(batch, {}));
  }));
  return batch.empty() ? Status() : visit(batch);
}

// A sum, since a checkpoint changes the order of the units.
struct StickyDigest {
  Status Add(std::span<const StickyChange> units) {
    for (const auto& [unit, assignments] : units) {
      for (const auto& [key, variation] : assignments) {
        sum += HashBytes(variation, HashBytes(key, HashBytes(unit)));
        ++count;
      }
    }
    return {};
  }

  std::uint64_t sum = 0;
  std::uint64_t count = 0;
};

// How many of the assignments the table has. Fails if it has one with another variation.
Result<std::uint64_t> CountStored(Connection& connection, std::span<const StickyChange> units) {
  MANX_ASSIGN(const StickyDocuments documents, ReadStickyRows(connection, units));
  std::uint64_t count = 0;
  for (const auto& [unit, assignments] : units) {
    for (const auto& [key, variation] : assignments) {
      const std::string* stored = FindAssignment(documents.at(unit), key);
      if (stored == nullptr) continue;
      if (*stored != variation) {
        return Fail(ErrorCode::kConflict,
                    "the cluster already gives {} the variation {} of {}, where the folder has {}; migrate into an "
                    "empty schema, or delete that unit's sticky assignments from the cluster",
                    Quote(unit), Quote(*stored), Quote(key), Quote(variation));
      }
      ++count;
    }
  }
  return count;
}

Status CopyUnits(const RevisionLog& log, Connection& connection, std::span<const StickyChange> units,
                 storage::Copied& copied) {
  std::uint64_t count = 0;
  for (const StickyChange& unit : units) count += unit.assignments.size();
  Head head;
  MANX_TRY(connection.Transact([&](Connection& transaction) -> Status {
    MANX_TRY(log.Lock(transaction));
    MANX_ASSIGN(head, log.ReadHead(transaction));
    MANX_ASSIGN(const std::uint64_t stored, CountStored(transaction, units));
    if (stored == count) return {};
    MANX_TRY(EditStickyRows(transaction, units, ApplyChange));
    MANX_ASSIGN(head, AppendOne(log, transaction, head, EncodeStickyRecord(units).view()));
    return {};
  }));
  MANX_TRY(log.WriteSnapshot(connection, head, {}));  // Or the log would come to hold every unit.
  MANX_ASSIGN(const std::uint64_t arrived, CountStored(connection, units));
  copied.in_folder += count;
  copied.arrived += arrived;
  return {};
}

}  // namespace

Result<std::vector<storage::Copied>> MigrateToPostgres(storage::FileSystem& files, const storage::Path& data,
                                                       postgres::Database& database) {
  const storage::Path folder = data / "experiments";
  MANX_ASSIGN(const bool has_folder, Holds(files, data, "experiments"));
  MANX_ASSIGN(const bool has_flags, has_folder ? Holds(files, folder, "flags") : false);
  MANX_ASSIGN(const bool has_sticky, has_folder ? Holds(files, folder, "sticky") : false);

  const RevisionLog flags_log(database, kFlagsLog);
  const RevisionLog sticky_log(database, kStickyLog);
  DeclareStickyTable(database);
  MANX_ASSIGN(Connection connection, database.Connect());
  StickyDigest digest;
  if (has_sticky) MANX_TRY(ForEachBatch(files, folder / "sticky", [&](auto units) { return digest.Add(units); }));
  storage::Copied assignments{.what = "sticky assignments"};
  postgres::CopyMark mark(database, assignments.what, fmt::format("{}-{:x}", digest.count, digest.sum));
  MANX_ASSIGN(const auto earlier, mark.Check());
  if (!earlier.empty()) assignments = {assignments.what, digest.count, static_cast<std::uint64_t>(earlier.front())};
  const bool copies_sticky = digest.count > 0 && earlier.empty();
  if (copies_sticky) {
    MANX_TRY(ForEachBatch(files, folder / "sticky",
                          [&](auto units) { return CountStored(connection, units).map([](std::uint64_t) {}); }));
  }
  Replay own;
  Replay arrived;
  if (has_flags) MANX_TRY(CopyFlags(files, folder / "flags", flags_log, connection, own, arrived));
  if (copies_sticky) {
    MANX_TRY(mark.Begin());
    MANX_TRY(ForEachBatch(files, folder / "sticky",
                          [&](auto units) { return CopyUnits(sticky_log, connection, units, assignments); }));
    if (assignments.arrived == digest.count) MANX_TRY(mark.Finish({static_cast<std::int64_t>(assignments.arrived)}));
  }
  return std::vector<storage::Copied>{
      {"flags", own.definitions.flags.size(), arrived.definitions.flags.size()},
      {"revisions of flags", own.summaries.size(), arrived.summaries.size()},
      {"phases of experiments", CountPhases(own.definitions), CountPhases(arrived.definitions)},
      assignments};
}

}  // namespace manx::experiments
