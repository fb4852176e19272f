#include "features/cluster/database.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/bytes.h"
#include "base/text.h"

namespace manx::features {
namespace {

using cql::BigInt;
using cql::Int;
using cql::Values;

constexpr char kVersion = 1;
// No reader's name has a space.
constexpr const char* kSinceMark = "since ";
constexpr int kBlockBits = 12;
constexpr std::size_t kReplicationMax = 3;
// Cassandra before 5 cannot name an expiry after 2038.
constexpr Duration kLifeMax = std::chrono::years(5);

// The last is the one that Prepare() looks for.
constexpr std::array kTables{
    "progress (reader text, part int, state blob, PRIMARY KEY (reader, part)) WITH",
    "dropped (source text, part int, block bigint, digest bigint, offsets blob, PRIMARY KEY ((source, part), block, "
    "digest)) WITH",
    "ids (source text, id blob, place blob, PRIMARY KEY ((source, id))) WITH",
    "batches (source text, part int, digest blob, upto bigint, state blob, PRIMARY KEY ((source, part, digest), upto)) "
    "WITH CLUSTERING ORDER BY (upto DESC) AND",
    "erasures (source text, part int, upto bigint, digest bigint, tombstone blob, PRIMARY KEY ((source, part), upto, "
    "digest)) WITH",
    "fields (source text, name text, type int, time_field text STATIC, PRIMARY KEY (source, name)) WITH",
    "views (name text, definition text, source text, generation text, partitions int, built boolean, PRIMARY KEY "
    "(name, definition)) WITH",
};
constexpr std::string_view kCreateTable =
    "CREATE TABLE IF NOT EXISTS @.{} compaction = {{'class': 'LeveledCompactionStrategy'}}";

std::string Ttl(std::optional<Duration> life) {
  return Int(life && *life <= kLifeMax
                 ? static_cast<std::int32_t>(std::chrono::ceil<std::chrono::seconds>(*life).count())
                 : 0);
}

std::string Digest(std::string_view bytes) { return BigInt(static_cast<std::int64_t>(HashBytes(bytes))); }

// A checksum of the rest, and the version.
std::string Seal(std::string_view content) {
  const std::string body = kVersion + std::string(content);
  return Digest(body) + body;
}

Result<ByteReader> Unseal(std::string_view cell) {
  constexpr std::size_t kDigestBytes = 8;
  if (cell.size() <= kDigestBytes || !cell.starts_with(Digest(cell.substr(kDigestBytes))))
    return Fail(ErrorCode::kCorrupt, "a row in the database is damaged");
  if (cell[kDigestBytes] != kVersion) return Fail(ErrorCode::kCorrupt, "a row in the database is of a newer format");
  return ByteReader(cell.substr(kDigestBytes + 1));
}

}  // namespace

Database::Database(const cql::Config& config, std::unique_ptr<cql::Session> session, Metrics& metrics)
    : keyspace_(Lowered(config.keyspace)),
      replication_(config.replication),
      session_(std::move(session)),
      up_gauge_(metrics.GetGauge("manx_database_up", "1 while some host of the database answers.")),
      rows_written_(metrics.GetCounter("manx_database_rows_written_total", "Entities written to the database.")) {}

Result<std::unique_ptr<Database>> Database::Create(const cql::Config& config, Metrics& metrics) {
  MANX_ASSIGN(auto session, cql::Session::Create(config, metrics));
  return std::unique_ptr<Database>(new Database(config, std::move(session), metrics));
}

std::string Database::In(std::string_view statement) const {
  return std::string(statement).replace(statement.find('@'), 1, '"' + keyspace_ + '"');
}

Status Database::Write(std::string_view statement, std::span<const Values> calls) {
  return session_->ExecuteAll(In(statement), calls).map([](const auto&) {});
}

Status Database::Prepare() {
  MANX_ASSIGN(const auto centre, session_->DataCentre());
  MANX_ASSIGN(const bool is_prepared, HasTable("views"));
  if (is_prepared) return {};
  // An operator may have made the keyspace, and given no right to make one.
  MANX_ASSIGN(
      const auto keyspaces,
      session_->Execute("SELECT keyspace_name FROM system_schema.keyspaces WHERE keyspace_name = ?", {keyspace_}));
  if (keyspaces.empty()) {
    std::string name;
    for (const char letter : centre.first) name.append(letter == '\'' ? 2 : 1, letter);
    MANX_TRY(session_->Define(In(fmt::format(
        "CREATE KEYSPACE IF NOT EXISTS @ WITH replication = {{'class': 'NetworkTopologyStrategy', '{}': {}}}", name,
        replication_.value_or(std::min(centre.second, kReplicationMax))))));
  }
  for (const char* table : kTables) MANX_TRY(session_->Define(In(fmt::format(kCreateTable, table))));
  return {};
}

Status Database::Probe() {
  const auto answer = session_->Execute("SELECT key FROM system.local WHERE key = 'local'");
  is_up_ = answer.has_value();
  up_gauge_.Set(answer ? 1 : 0);
  return answer.map([](const auto&) {});
}

Result<std::optional<Generation>> Database::FindGeneration(const std::string& view, const std::string& definition) {
  MANX_ASSIGN(
      const auto rows,
      session_->Execute(In("SELECT generation, partitions, built FROM @.views WHERE name = ? AND definition = ?"),
                        {view, definition}));
  if (rows.empty() || rows[0][0].empty()) return std::nullopt;
  return Generation{rows[0][0], static_cast<std::int32_t>(cql::NumberOf(rows[0][1])), cql::NumberOf(rows[0][2]) != 0};
}

Status Database::ProposeGeneration(const std::string& source, const std::string& view, const std::string& definition,
                                   const Generation& generation) {
  return Write(
      "INSERT INTO @.views (name, definition, source, generation, partitions) VALUES (?, ?, ?, ?, ?) IF NOT EXISTS",
      std::array{Values{view, definition, source, generation.id, Int(generation.partitions)}});
}

Status Database::MarkBuilt(const std::string& view, const std::string& definition, const std::string& id) {
  return Write("UPDATE @.views SET built = true WHERE name = ? AND definition = ? IF generation = ?",
               std::array{Values{view, definition, id}});
}

Status Database::RetireGeneration(const std::string& view, const std::string& definition, const std::string& id) {
  return Write("DELETE FROM @.views WHERE name = ? AND definition = ? IF generation = ?",
               std::array{Values{view, definition, id}});
}

Result<std::vector<std::array<std::string, 3>>> Database::ListGenerations(const std::string& source) {
  MANX_ASSIGN(const auto rows, session_->Execute(In("SELECT name, definition, generation, source FROM @.views")));
  std::vector<std::array<std::string, 3>> found;
  for (const Values& row : rows) {
    if (row[3] == source) found.push_back({row[0], row[1], row[2]});
  }
  return found;
}

Result<std::optional<StreamFacts>> Database::ReadFacts(const std::string& source) {
  MANX_ASSIGN(const auto rows,
              session_->Execute(In("SELECT time_field, name, type FROM @.fields WHERE source = ?"), {source}));
  if (rows.empty()) return std::nullopt;
  StreamFacts facts{rows[0][0], {}};
  for (const Values& row : rows) facts.fields.push_back({row[1], static_cast<ValueType>(cql::NumberOf(row[2]) & 7)});
  return facts;
}

Status Database::WriteFacts(const std::string& source, const StreamFacts& facts) {
  std::vector<Values> calls;
  calls.reserve(facts.fields.size());
  for (const Field& field : facts.fields)
    calls.push_back({source, facts.time_field, field.name, Int(static_cast<std::int32_t>(field.type))});
  return Write("INSERT INTO @.fields (source, time_field, name, type) VALUES (?, ?, ?, ?)", calls);
}

Result<Time> Database::ReadCompleteSince(const std::string& source) {
  MANX_ASSIGN(const kafka::Offsets places, ReadPlaces(kSinceMark + source));
  return places.empty() ? Time::min() : TimeFromMicros(places.begin()->second);
}

Status Database::WriteCompleteSince(const std::string& source, Time since) {
  return since == Time::min() ? Status() : WriteProgress(kSinceMark + source, 0, {Micros(since)});
}

Result<bool> Database::HasTable(const std::string& table) {
  MANX_ASSIGN(
      const auto rows,
      session_->Execute("SELECT table_name FROM system_schema.tables WHERE keyspace_name = ? AND table_name = ?",
                        {keyspace_, table}));
  return !rows.empty();
}

Status Database::CreateTiles(const std::string& table) {
  return session_->Define(In(fmt::format(kCreateTable, table + " (key blob PRIMARY KEY, tiles blob) WITH")));
}

Result<std::vector<Version>> Database::ReadEntities(const std::string& table, std::span<const std::string_view> keys) {
  std::vector<Values> calls(keys.size());
  std::ranges::transform(keys, calls.begin(), [](std::string_view key) { return Values{std::string(key)}; });
  MANX_ASSIGN(const auto answers,
              session_->ExecuteAll(In(fmt::format("SELECT tiles FROM @.{} WHERE key = ?", table)), calls));
  std::vector<Version> versions(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (answers[i].empty()) {
      versions[i].entity = Entity::Absent(keys[i]);
      continue;
    }
    MANX_ASSIGN(ByteReader in, Unseal(answers[i][0][0]));
    versions[i].offset = in.Signed();
    MANX_ASSIGN(versions[i].entity, Entity::Load(keys[i], in.rest()));
  }
  return versions;
}

Status Database::WriteEntities(const std::string& table, std::span<const Version> versions,
                               std::optional<Duration> life) {
  std::vector<Values> inserts;
  std::vector<Values> deletes;
  for (const auto& [entity, offset] : versions) {
    if (entity->is_absent()) {
      deletes.push_back({BigInt(offset + 1), std::string(entity->key())});
      continue;
    }
    Buffer cell;
    PutSigned(cell, offset);
    cell.Append(entity->state());
    inserts.push_back({std::string(entity->key()), Seal(cell.view()), Ttl(life), BigInt(offset + 1)});
  }
  MANX_TRY(
      Write(fmt::format("INSERT INTO @.{} (key, tiles) VALUES (?, ?) USING TTL ? AND TIMESTAMP ?", table), inserts));
  MANX_TRY(Write(fmt::format("DELETE FROM @.{} USING TIMESTAMP ? WHERE key = ?", table), deletes));
  rows_written_.Add(versions.size());
  return {};
}

Status Database::ForEachKey(const std::string& table, const std::function<Status(std::string& key)>& visit) {
  return session_->ForEachPage(In("SELECT key FROM @." + table), {}, [&](cql::Rows& rows) -> Status {
    for (Values& row : rows) MANX_TRY(visit(row[0]));
    return {};
  });
}

Result<std::map<kafka::Partition, ReaderState>> Database::ReadProgress(const std::string& reader) {
  MANX_ASSIGN(const auto rows, session_->Execute(In("SELECT part, state FROM @.progress WHERE reader = ?"), {reader}));
  std::map<kafka::Partition, ReaderState> all;
  for (const Values& row : rows) {
    MANX_ASSIGN(ByteReader in, Unseal(row[1]));
    ReaderState& progress = all[static_cast<kafka::Partition>(cql::NumberOf(row[0]))] = {in.Signed()};
    while (!in.done()) {
      const auto source = static_cast<kafka::Partition>(in.Signed());
      progress.sources[source] = in.Signed();
    }
  }
  return all;
}

Result<kafka::Offsets> Database::ReadPlaces(const std::string& reader) {
  MANX_ASSIGN(const auto all, ReadProgress(reader));
  kafka::Offsets places;
  for (const auto& [partition, progress] : all) places[partition] = progress.next;
  return places;
}

Status Database::Resume(const std::string& reader, kafka::Offsets& partitions) {
  if (partitions.empty()) return {};
  MANX_ASSIGN(const kafka::Offsets places, ReadPlaces(reader));
  for (auto& [partition, place] : partitions) place = kafka::OffsetOf(places, partition);
  return {};
}

Status Database::WriteProgress(const std::string& reader, kafka::Partition partition, const ReaderState& progress) {
  Buffer state;
  PutSigned(state, progress.next);
  for (const auto& [source, place] : progress.sources) {
    PutSigned(state, source);
    PutSigned(state, place);
  }
  return Write("INSERT INTO @.progress (reader, part, state) VALUES (?, ?, ?) USING TIMESTAMP ?",
               std::array{Values{reader, Int(partition), Seal(state.view()), BigInt(progress.next + 1)}});
}

Result<std::set<kafka::Offset>> Database::ReadDropped(const Part& part, kafka::Offset first, kafka::Offset last) {
  MANX_ASSIGN(
      const auto rows,
      session_->Execute(In("SELECT offsets FROM @.dropped WHERE source = ? AND part = ? AND block >= ? AND block <= ?"),
                        {part.source, Int(part.partition), BigInt(first >> kBlockBits), BigInt(last >> kBlockBits)}));
  std::set<kafka::Offset> offsets;
  for (const Values& row : rows) {
    MANX_ASSIGN(ByteReader in, Unseal(row[0]));
    while (!in.done()) offsets.insert(in.Signed());
  }
  return offsets;
}

Status Database::WriteDropped(const Part& part, const std::set<kafka::Offset>& offsets) {
  std::map<std::int64_t, Buffer> blocks;
  for (const kafka::Offset offset : offsets) PutSigned(blocks[offset >> kBlockBits], offset);
  std::vector<Values> calls;
  calls.reserve(blocks.size());
  for (const auto& [block, bytes] : blocks)
    calls.push_back({part.source, Int(part.partition), BigInt(block), Digest(bytes.view()), Seal(bytes.view())});
  return Write("INSERT INTO @.dropped (source, part, block, digest, offsets) VALUES (?, ?, ?, ?, ?)", calls);
}

Result<std::vector<bool>> Database::ClaimIds(const Part& part, std::span<const std::pair<Hash128, kafka::Offset>> ids,
                                             Duration life) {
  constexpr std::size_t kPlace = 2;
  std::vector<Values> calls;
  for (const auto& [id, offset] : ids)
    calls.push_back({part.source, std::string(BytesOf(id)), Int(part.partition) + BigInt(offset), Ttl(life)});
  MANX_ASSIGN(const auto answers,
              session_->ExecuteAll(
                  In("INSERT INTO @.ids (source, id, place) VALUES (?, ?, ?) IF NOT EXISTS USING TTL ?"), calls));
  std::vector<bool> is_first(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (answers[i].empty()) return Fail(ErrorCode::kUnavailable, "the database did not say whether an id is new");
    // An earlier try of the same message may have made the claim.
    is_first[i] = cql::NumberOf(answers[i][0].front()) != 0 || answers[i][0].back() == calls[i][kPlace];
  }
  return is_first;
}

Status Database::ReadBatches(const Part& part, kafka::Offset before, std::map<std::string, BatchState>& batches) {
  std::vector<Values> calls;
  calls.reserve(batches.size());
  for (const auto& [digest, state] : batches)
    calls.push_back({part.source, Int(part.partition), digest, BigInt(before)});
  MANX_ASSIGN(
      const auto answers,
      session_->ExecuteAll(
          In("SELECT state FROM @.batches WHERE source = ? AND part = ? AND digest = ? AND upto <= ? LIMIT 1"), calls));
  for (auto answer = answers.begin(); auto& [digest, state] : batches) {
    const cql::Rows& rows = *answer++;
    if (rows.empty()) continue;
    MANX_ASSIGN(ByteReader in, Unseal(rows[0][0]));
    state = in.Fixed<BatchState>();
  }
  return {};
}

Status Database::WriteBatches(const Part& part, kafka::Offset before, const std::map<std::string, BatchState>& batches,
                              Duration life) {
  std::vector<Values> calls;
  calls.reserve(batches.size());
  for (const auto& [digest, state] : batches)
    calls.push_back({part.source, Int(part.partition), digest, BigInt(before), Seal(BytesOf(state)), Ttl(life)});
  return Write("INSERT INTO @.batches (source, part, digest, upto, state) VALUES (?, ?, ?, ?, ?) USING TTL ?", calls);
}

Result<Tombstones> Database::ReadErasures(const Part& part, kafka::Offset first) {
  MANX_ASSIGN(const auto rows,
              session_->Execute(In("SELECT upto, tombstone FROM @.erasures WHERE source = ? AND part = ? AND upto > ?"),
                                {part.source, Int(part.partition), BigInt(first)}));
  Tombstones tombstones;
  for (const Values& row : rows) {
    MANX_ASSIGN(const ByteReader in, Unseal(row[1]));
    MANX_ASSIGN(Erasure erasure, Erasure::Decode(in.rest()));
    erasure.position = static_cast<storage::Sequence>(cql::NumberOf(row[0]));
    tombstones.Add(std::make_shared<const Erasure>(std::move(erasure)));
  }
  return tombstones;
}

Status Database::WriteErasure(const std::string& source, const kafka::Offsets& ends, const Erasure& erasure) {
  constexpr std::size_t kRowValuesMax = 256;
  std::vector<Values> calls;
  for (std::span<const std::string> rest = erasure.values; !rest.empty();) {
    const auto values = rest.first(std::min(rest.size(), kRowValuesMax));
    rest = rest.subspan(values.size());
    const std::string cell = Seal(Erasure{.names = erasure.names, .values = {values.begin(), values.end()}}.Encode());
    for (const auto& [partition, end] : ends)
      calls.push_back({source, Int(partition), BigInt(end), Digest(cell), cell});
    MANX_TRY(Write("INSERT INTO @.erasures (source, part, upto, digest, tombstone) VALUES (?, ?, ?, ?, ?)",
                   std::exchange(calls, {})));
  }
  return {};
}

}  // namespace manx::features
