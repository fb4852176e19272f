// The first reading of a stream's topic, which decides for every later one which messages count.
//
// Bad messages become dead letters. They and the duplicates are listed in the database, before the intake's progress
// passes them; views and results read no further than that progress.
#pragma once

#include <set>

#include "features/cluster/context.h"
#include "kafka/reader.h"

namespace manx::features {

class Intake final : public kafka::Stage {
 public:
  Intake(const ClusterContext& context, Source source);

  void BeginStop() { reader_.BeginStop(); }

 private:
  Status Begin(kafka::Offsets& partitions) override;
  Status Take(const kafka::Run& run) override;
  Status DropRepeatedRequests(const kafka::Run& run, std::set<kafka::Offset>& dropped) const;
  Status DropSeenIds(const kafka::Run& run, const Column& ids, std::span<const kafka::Offset> offsets,
                     std::set<kafka::Offset>& dropped) const;

  const ClusterContext& context_;
  const Source source_;
  Counter& duplicates_;
  kafka::Reader reader_;
};

}  // namespace manx::features
