// Deals the events of a view's stream out to the partitions of the view's own topic, by the view's key.
//
// It delivers at least once. Each event bears the offset that it came at, and a run is sent only when the one before
// has arrived. So a writer gets each source's events in order and with no gap, and knows a repeat by its offset.
#pragma once

#include <functional>

#include "features/cluster/route.h"
#include "features/cluster/shuffle.h"
#include "kafka/reader.h"

namespace manx::features {

class Splitter final : public kafka::Stage {
 public:
  // The references must outlive it.
  Splitter(const ClusterContext& context, const Route& route, std::function<Status()> allow_gap);

  void BeginStop() { reader_.BeginStop(); }

 private:
  Status Begin(kafka::Offsets& partitions) override;
  Status Take(const kafka::Run& run) override;
  Status AllowGap() override { return allow_gap_(); }
  [[nodiscard]] std::vector<kafka::Outgoing> Deal(const Shuffle& whole) const;

  const ClusterContext& context_;
  const Route& route_;
  const std::function<Status()> allow_gap_;
  kafka::Reader reader_;
};

}  // namespace manx::features
