// The feature store of a cluster: streams in Kafka, tiles in ScyllaDB or Cassandra, and a cache on each serving node.
// docs/cluster-storage.md says how an event gets through, and why it counts once.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/work_pool.h"
#include "features/backend.h"
#include "features/cluster/changes.h"
#include "features/cluster/intake.h"
#include "features/cluster/table_reader.h"
#include "features/cluster/view_table.h"

namespace manx::features {

class ClusterStore final : public Backend {
 public:
  // It connects to nothing yet. The references must outlive it.
  static Result<std::unique_ptr<ClusterStore>> Create(cluster::Config config, cluster::Roles roles,
                                                      cluster::Peers& peers, const Clock& clock, const Limits& limits,
                                                      Metrics& metrics);
  ~ClusterStore() override { Stop(); }

  // The first configuration is taken even if Kafka or the database is away; its views are then unavailable meanwhile.
  Status Configure(std::shared_ptr<const StoreConfig> config, Publisher publish) override;
  Status AwaitViews() override { return {}; }
  Status Close() override;
  void Stop() override;

  // Answers peers' requests for rows. `pool` must wait for nothing but the database.
  void AddPeerRoute(net::Router& router, WorkPool& pool);

 private:
  using Instant = std::chrono::steady_clock::time_point;
  struct OpenTable {
    std::shared_ptr<ViewTable> table;
    std::shared_ptr<const TableReader> reader;
  };
  // By view.
  using Tables = std::map<std::string, OpenTable>;

  ClusterStore(std::unique_ptr<ClusterContext> context, cluster::Roles roles, cluster::Peers& peers);

  // These need the lock.
  Result<Tables> Open(const std::shared_ptr<const StoreConfig>& config);
  void Adopt(Tables tables);
  void RunIntakes();
  void Publish();
  void Supervise();

  [[nodiscard]] Source SourceOf(const std::shared_ptr<const StoreConfig>& config, const std::string& stream) const;
  [[nodiscard]] bool IsStale(Instant since) const;
  void Erase(const Source& source, Erasure erasure, const std::function<void(Status)>& done);

  const std::unique_ptr<ClusterContext> context_;
  const cluster::Roles roles_;
  Readers readers_;
  std::atomic<bool> stopping_ = false;
  std::atomic<std::shared_ptr<const std::vector<OpenTable>>> all_;  // Of both maps below.
  std::atomic<std::shared_ptr<const Error>> open_failure_;          // Null once the tables are open.

  std::mutex mutex_;
  std::shared_ptr<const StoreConfig> config_;
  Publisher publish_;
  Tables tables_;
  Tables earlier_;  // Built, and kept current while the view's new table is not.
  std::size_t published_built_ = 0;
  std::map<std::string, std::unique_ptr<Intake>> intakes_;  // By all that they depend on.
  Complaint complaint_{"the cluster"};

  std::optional<ChangeFollower> follower_;
  WorkPool erasures_;
  Background prober_;
  Background supervisor_;
};

}  // namespace manx::features
