// Ranking on several nodes: each scores the candidates whose first column falls to it, and the one that was asked
// merges their tops.
#pragma once

#include <functional>
#include <vector>

#include "cluster/peers.h"
#include "rank/api/routes.h"
#include "rank/api/wire.h"

namespace manx::rank {

struct Merged {
  std::vector<Ranked> items;
  bool is_stale = false;  // At some peer.
};

// It scores a peer's share itself if that peer does not. Not for event loops.
Result<Merged> RankOnPeers(const RankRequest& request, const Serving& serving, cluster::Peers& peers, Time now);

// Answers peers' requests. `pool` must run nothing that waits for a peer's ranking.
void AddShareRoute(net::Router& router, std::function<Serving()> current, const Clock& clock, const Limits& limits,
                   WorkPool& pool);

}  // namespace manx::rank
