#pragma once

#include <chrono>

#include "features/cluster/route.h"

namespace manx::features {

// Finds out when a view's table has every event that its topic held at one moment, by following that moment's end
// through each stage. One thread uses it. The references must outlive it.
class CatchUp {
 public:
  // With `flink`, the client of the job's consumer group, it follows the events through Flink too.
  CatchUp(const ClusterContext& context, const Route& route, kafka::Admin* flink);

  [[nodiscard]] std::chrono::steady_clock::time_point moment() const { return moment_; }
  // Of the stage that it waits for.
  [[nodiscard]] kafka::Offset messages_left() const { return messages_left_; }

  // Whether the table has caught up. It does not wait for that.
  Result<bool> Look();

 private:
  enum class Step { kFlink, kFlinkOutput, kSplitter, kWriter, kDone };

  Result<bool> Passes();
  [[nodiscard]] bool HasOnlyMarkersAfter(const kafka::Offsets& goal, const kafka::Offsets& places) const;

  const ClusterContext& context_;
  const Route& route_;
  kafka::Admin* const flink_;
  const std::chrono::steady_clock::time_point moment_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point step_began_ = moment_;
  Step step_;
  std::optional<kafka::Offsets> goal_;
  kafka::Offset messages_left_ = 0;
};

}  // namespace manx::features
