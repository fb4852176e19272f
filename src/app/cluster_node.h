#pragma once

#include <memory>

#include "app/config.h"
#include "base/work_pool.h"
#include "cluster/peers.h"

namespace manx::app {

// What a node of a cluster has beside its store. A request waits for peers' shares, a share for peers' rows, and rows
// for the database. Each has a pool of its own, so that two busy nodes never wait for each other.
struct ClusterNode {
  ClusterNode(const Config& file, std::size_t threads, Metrics& metrics)
      : config(file.cluster),
        peers(file.tls.has_value(), metrics),
        shares("shares", threads, file.limits.queued_max, metrics),
        rows("rows", threads, file.limits.queued_max, metrics) {}

  // The rest of the section holds until a restart.
  void TakePeers(const cluster::Config& reloaded) {
    // To turn keys on or off waits for a restart.
    if (config.peers.empty() || config.secret.empty() == reloaded.secret.empty()) config.secret = reloaded.secret;
    config.peers = reloaded.peers;
    config.replicas = reloaded.replicas;
    peers.Configure(config);
  }

  void Stop() {
    shares.Stop();
    rows.Stop();
    peers.Stop();
  }

  cluster::Config config;
  cluster::Peers peers;
  WorkPool shares;
  WorkPool rows;
};

}  // namespace manx::app
