#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>

#include "cluster/peers.h"
#include "features/cluster/cache.h"
#include "features/cluster/context.h"
#include "features/view.h"

namespace manx::features {

inline constexpr const char* kPeerRowsPath = "/cluster/rows";

// What the readers of one node share.
struct Readers {
  const ClusterContext& context;
  cluster::Peers& peers;
  Cache cache{context.config.staleness, context.metrics};
  std::atomic<Cache::Instant> last_stale_peer{};
};

// Reads one table: each key from the cache of the node that holds it, or failing that through this node's own.
class TableReader final : public EntitySource {
 public:
  TableReader(Readers& readers, std::shared_ptr<const Plan> plan, std::string table);

  [[nodiscard]] const Plan& plan() const override { return *plan_; }
  [[nodiscard]] Result<std::unique_ptr<Reading>> Read(std::span<const Column* const> key,
                                                      std::span<const std::size_t> features, Time now,
                                                      Reading::Wants wants, Blocking blocking) const override;

  // A peer's request is a table's name and keys, and the answer each key's entity; all are texts.
  static std::string_view TableAskedFor(std::string_view request);
  [[nodiscard]] Result<Buffer> Answer(std::string_view request, Blocking blocking) const;

 private:
  [[nodiscard]] Result<std::vector<EntityRef>> Load(std::span<const std::string_view> keys) const;
  [[nodiscard]] Result<Cache::Rows> ReadOnPeers(const cluster::Placement& placement, std::span<const Column* const> key,
                                                std::span<const std::string_view> keys, Time now) const;

  Readers& readers_;
  const std::shared_ptr<const Plan> plan_;
  const std::string table_;
  Counter& rows_read_;
  const Cache::Origin origin_;
};

}  // namespace manx::features
