#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "features/cluster/catch_up.h"
#include "features/cluster/entity_writer.h"
#include "features/cluster/splitter.h"

namespace manx::features {

// One view's table in the database, how far it has come, and on a writer the stages that fill it.
class ViewTable {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  // Finds the table, or begins one. Fails with kConflict if the topic no longer has the events that a new one needs.
  static Result<std::shared_ptr<ViewTable>> Open(const ClusterContext& context, std::shared_ptr<const Plan> plan,
                                                 Source source);

  // One thread calls these at a time.
  void StartWriting();
  void BeginStop();
  void StopWriting();
  // Call it several times a second.
  Status Watch();
  // For a view that is gone, whose lag would otherwise grow for ever.
  void HideLag() { lag_.Hide(); }

  // Any thread may call the rest.
  [[nodiscard]] const Route& route() const { return route_; }
  // Whether it has caught up with its topic once.
  [[nodiscard]] bool is_built() const { return is_built_; }
  // Whether it has missed an erasure, so that the view must be opened again.
  [[nodiscard]] bool is_retired() const { return is_retired_; }
  // It has every event that was acknowledged before this.
  [[nodiscard]] Instant complete_until() const { return complete_until_; }
  [[nodiscard]] std::string DescribeProgress() const;

 private:
  ViewTable(const ClusterContext& context, Route route, bool is_built);

  const ClusterContext& context_;
  const Route route_;
  Age& lag_;
  const Instant opened_ = std::chrono::steady_clock::now();
  std::unique_ptr<kafka::Admin> flink_;
  std::optional<CatchUp> catch_up_;
  std::atomic<bool> is_built_;
  std::atomic<bool> is_retired_ = false;
  std::atomic<Instant> complete_until_{};
  std::atomic<kafka::Offset> messages_left_ = 0;
  std::optional<Splitter> splitter_;
  std::optional<EntityWriter> writer_;
};

}  // namespace manx::features
