// Applies a view's topic to its table, each record once.
//
// An entity is written whole, with the offset of its last record. After a crash or a rebalance the next writer starts
// from the stored progress, and passes over what an entity has already. A run ends with its entities in the database,
// then their keys announced to the caches, then the progress stored.
#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "features/cluster/route.h"
#include "features/cluster/shuffle.h"
#include "features/tiles/updater.h"
#include "kafka/reader.h"

namespace manx::features {

// How long after its last event an entity can still show in a feature.
std::optional<Duration> EntityLifeOf(const Plan& plan);

class EntityWriter final : public kafka::Stage {
 public:
  // The references must outlive it.
  EntityWriter(const ClusterContext& context, const Route& route);

  void BeginStop() { reader_.BeginStop(); }

 private:
  using Versions = std::unordered_map<std::string, Version>;
  struct Record {
    kafka::Offset offset;
    Shuffle shuffle;
  };

  Status Begin(kafka::Offsets& partitions) override;
  Status Take(const kafka::Run& run) override;
  Result<std::vector<Record>> ReadNew(const kafka::Run& run, kafka::Offsets& sources) const;
  Result<Versions> Load(const std::vector<Record>& records) const;
  void Apply(const Record& record, Versions& versions);
  void Remember(Versions versions);

  const ClusterContext& context_;
  const Route& route_;
  EventCells cells_;
  Updater updater_;
  Counter& oversized_;
  std::map<kafka::Partition, ReaderState> progress_;
  Versions written_;  // Lately, so that a busy entity is not read back for each run.
  std::size_t written_bytes_ = 0;
  kafka::Reader reader_;
};

}  // namespace manx::features
