#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/metrics.h"
#include "net/event_loop.h"
#include "net/grpc/connections.h"
#include "net/lag_probe.h"
#include "net/site.h"

namespace manx::net {

class Connection;

// One event loop and the connections that live on it. One timer sweeps all their deadlines, which is far cheaper than
// setting a timer for each read.
class Shard {
 public:
  Shard(Site& site, std::size_t index);
  ~Shard();

  EventLoop& loop() { return loop_; }

  // Safe to call from any thread. A connection that is not `admitted` is answered 503.
  void Adopt(int descriptor, bool from_loopback, bool admitted);
  void AdoptGrpc(int descriptor) { grpc_.Adopt(loop_, descriptor); }
  [[nodiscard]] std::size_t admitted() const { return admitted_ + grpc_.size(); }
  [[nodiscard]] std::size_t turned_away() const { return turned_away_; }

  // Closes every connection and ends the thread. Call it from another one.
  void Stop();

  // For connections.
  void Remove(const std::shared_ptr<Connection>& connection);
  // Whether to refuse a request whose first byte was read at `now`, for the loop's lag.
  [[nodiscard]] bool Sheds(const Route& route, SteadyTime now);
  void Count(const OutgoingReply& reply, std::chrono::nanoseconds duration);

 private:
  struct Series {
    Counter& requests;
    Histogram& durations;
    std::vector<std::pair<std::string_view, Histogram*>> phases = {};
  };

  void Sweep();
  void Release(bool admitted);

  Site& site_;
  Gauge& open_;
  Counter& shed_;
  std::atomic<std::size_t> admitted_ = 0;
  std::atomic<std::size_t> turned_away_ = 0;
  std::unordered_map<std::shared_ptr<Connection>, bool> connections_;  // Whether each was admitted.
  std::map<std::pair<const Route*, int>, Series> series_;              // Spares the registry's lock.
  grpc::Connections grpc_;
  EventLoop loop_;
  std::shared_ptr<LagProbe> probe_;
};

}  // namespace manx::net
