// The serving nodes that answer, and calls to them.
//
// Twice a second each address of `cluster.peers` is asked who it is. A node finds itself that way too, so all can read
// one file. Safe to call from any thread.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "base/background.h"
#include "base/metrics.h"
#include "cluster/config.h"
#include "cluster/placement.h"
#include "net/pending_post.h"

namespace manx::cluster {

class Peers {
 public:
  // With TLS, a peer's certificate must be for its name in `cluster.peers`.
  Peers(bool over_tls, Metrics& metrics);

  // The first call starts the asking.
  void Configure(const Config& config);
  // Only a node that has this route gets keys.
  void AddRoute(net::Router& router) const;
  void Stop() { thread_.Stop(); }

  [[nodiscard]] std::shared_ptr<const Placement> placement() const { return placement_.load(); }

  // The rows that Placement::Split() gives one node, and the call that asks it for them.
  struct Share {
    std::string address;
    std::vector<std::uint32_t> rows;
    std::optional<net::PendingPost> call;  // None for this node's own, which comes first.
  };
  using BodyOf = std::function<Buffer(std::span<const std::uint32_t> rows)>;
  // Not for event loops, unless `placement` gives this node every row.
  std::vector<Share> Scatter(const Placement& placement, std::span<const Column* const> key, std::string_view path,
                             const BodyOf& body_of);
  // Nothing for this node's own share, and when the peer does not give a 200: the caller then does that work itself.
  std::optional<net::HttpReply> Gather(Share& share);

 private:
  [[nodiscard]] net::PendingPost Post(const std::string& address, std::string_view path, Buffer body,
                                      std::chrono::milliseconds timeout) const;
  void Ask();
  void Place(std::vector<Placement::Node> nodes);

  using Names = std::map<std::string, std::string>;  // As the file has them, by address.

  const bool over_tls_;
  const std::string identity_;
  Gauge& live_;
  Counter& failures_;
  std::atomic<std::shared_ptr<const Config>> config_;
  std::atomic<std::shared_ptr<const Placement>> placement_;
  std::atomic<std::shared_ptr<const Names>> names_;
  std::atomic<std::uint64_t> salt_ = 0;
  std::map<std::string, std::vector<net::Address>> resolved_;  // The thread's own. It outlasts a failure of DNS.
  Complaint complaint_{"cluster.peers"};
  Background thread_;
};

}  // namespace manx::cluster
