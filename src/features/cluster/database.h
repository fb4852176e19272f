// All that the feature store keeps in ScyllaDB or Cassandra. docs/cluster-storage.md has the tables.
//
// What a reader of Kafka writes is a fact about a partition up to some offset, and has that offset as its timestamp.
// So the database itself keeps a later fact from being overwritten by a reader that has lost the partition, and has
// not noticed yet. Safe to call from any thread that may wait.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/hash.h"
#include "cql/session.h"
#include "features/history/tombstones.h"
#include "features/tiles/entity.h"
#include "kafka/offsets.h"

namespace manx::features {

// One build of a view.
struct Generation {
  std::string id;
  std::int32_t partitions = 0;
  bool is_built = false;
};

// An entity with every record of its view's topic up to `offset`.
struct Version {
  EntityRef entity;
  kafka::Offset offset = -1;
};

struct ReaderState {
  kafka::Offset next = 0;
  kafka::Offsets sources = {};  // Of a writer: where it stands in the partitions that its records came from.
};

// How much of a request with an Idempotency-Key has been admitted.
struct BatchState {
  std::uint64_t rows = 0;
  Time began;
};

struct StreamFacts {
  std::string time_field;
  std::vector<Field> fields;
};

// One partition of a stream's topic.
struct Part {
  std::string source;
  kafka::Partition partition = 0;
};

class Database {
 public:
  static Result<std::unique_ptr<Database>> Create(const cql::Config& config, Metrics& metrics);

  // Makes the keyspace and the shared tables, if they are missing.
  Status Prepare();
  // Whether some host answered the last time.
  Status Probe();
  [[nodiscard]] bool is_up() const { return is_up_; }

  Result<std::optional<Generation>> FindGeneration(const std::string& view, const std::string& definition);
  // Of several nodes' proposals, one stands.
  Status ProposeGeneration(const std::string& source, const std::string& view, const std::string& definition,
                           const Generation& generation);
  // These two do nothing once another build has taken the place of `id`.
  Status MarkBuilt(const std::string& view, const std::string& definition, const std::string& id);
  Status RetireGeneration(const std::string& view, const std::string& definition, const std::string& id);
  // The view, definition and id of each.
  Result<std::vector<std::array<std::string, 3>>> ListGenerations(const std::string& source);

  // How a stream's messages have been read. Writing keeps the fields that are not listed.
  Result<std::optional<StreamFacts>> ReadFacts(const std::string& source);
  Status WriteFacts(const std::string& source, const StreamFacts& facts);

  // A topic that began as the copy of a log has no event from before this. Otherwise it is Time::min().
  Result<Time> ReadCompleteSince(const std::string& source);
  Status WriteCompleteSince(const std::string& source, Time since);

  Result<bool> HasTable(const std::string& table);
  Status CreateTiles(const std::string& table);
  // An unknown key gives an absent entity, and writing an absent one deletes it.
  Result<std::vector<Version>> ReadEntities(const std::string& table, std::span<const std::string_view> keys);
  Status WriteEntities(const std::string& table, std::span<const Version> versions, std::optional<Duration> life);
  Status ForEachKey(const std::string& table, const std::function<Status(std::string& key)>& visit);

  Result<std::map<kafka::Partition, ReaderState>> ReadProgress(const std::string& reader);
  Result<kafka::Offsets> ReadPlaces(const std::string& reader);
  // Sets each of `partitions` to the reader's place in it.
  Status Resume(const std::string& reader, kafka::Offsets& partitions);
  Status WriteProgress(const std::string& reader, kafka::Partition partition, const ReaderState& progress);

  // The messages that do not count: bad ones and duplicates. The result may hold others than those asked for.
  Result<std::set<kafka::Offset>> ReadDropped(const Part& part, kafka::Offset first, kafka::Offset last);
  Status WriteDropped(const Part& part, const std::set<kafka::Offset>& offsets);

  // For each id, whether the message at its offset is the first to have had it within `life`.
  Result<std::vector<bool>> ClaimIds(const Part& part, std::span<const std::pair<Hash128, kafka::Offset>> ids,
                                     Duration life);

  // Fills in the states as they were before the offset.
  Status ReadBatches(const Part& part, kafka::Offset before, std::map<std::string, BatchState>& batches);
  Status WriteBatches(const Part& part, kafka::Offset before, const std::map<std::string, BatchState>& batches,
                      Duration life);

  // Those that concern messages from `first` on. An erasure's position is an offset.
  Result<Tombstones> ReadErasures(const Part& part, kafka::Offset first);
  Status WriteErasure(const std::string& source, const kafka::Offsets& ends, const Erasure& erasure);

 private:
  Database(const cql::Config& config, std::unique_ptr<cql::Session> session, Metrics& metrics);

  // Puts the keyspace in place of the statement's '@'.
  [[nodiscard]] std::string In(std::string_view statement) const;
  Status Write(std::string_view statement, std::span<const cql::Values> calls);

  const std::string keyspace_;
  const std::optional<std::int64_t> replication_;
  const std::unique_ptr<cql::Session> session_;
  Gauge& up_gauge_;
  Counter& rows_written_;
  std::atomic<bool> is_up_ = true;
};

}  // namespace manx::features
