// Writers announce the entities that they have changed on one topic, and every cache follows it. So an entity that has
// no events stays cached for as long as it is worth its room.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/background.h"
#include "features/cluster/cache.h"
#include "features/cluster/context.h"

namespace manx::features {

Status EnsureChangesTopic(const ClusterContext& context);
Status AnnounceChanges(const ClusterContext& context, const std::string& table, std::span<const std::string_view> keys);

class ChangeFollower {
 public:
  // The references must outlive it.
  ChangeFollower(const ClusterContext& context, Cache& cache);

  void BeginStop() { thread_.BeginStop(); }

 private:
  Status Follow();

  const ClusterContext& context_;
  Cache& cache_;
  Complaint complaint_{"following the changes"};
  Background thread_;
};

}  // namespace manx::features
