#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "access/explanation.h"
#include "access/graph.h"
#include "access/user_cache.h"

namespace manx::access {

// The graph and its cache, shared between any number of readers and one writer. The graph is changed in place, under a
// lock that is never held across a disk's work. A cached user is answered without that lock.
class LiveGraph {
 public:
  LiveGraph(std::size_t cache_bytes_max, Metrics& metrics) : cache_(cache_bytes_max, metrics) {}

  // For readers. `user` is without its prefix.
  Result<std::shared_ptr<const Bitmap>> ContainersOf(std::string_view user, Blocking blocking);
  Result<std::vector<Explanation>> Explain(std::string_view user, std::span<const std::string> containers);

  // For the writer. Finds what each list would do after those before it, and leaves the graph as it was.
  std::vector<Result<Edits>> Rehearse(std::span<const std::span<const Change>> lists);
  // Makes the edits of the last rehearsal, in their order.
  void Publish(std::span<const Edit> edits);
  // Applies a list that another node has rehearsed.
  void Replay(std::span<const Change> changes);
  // Empties the graph, and has `fill` fill it.
  Status Rebuild(const std::function<Status(Graph&)>& fill);

  // Anyone may use its names. The writer may read it, and change it before there are readers.
  [[nodiscard]] Graph& graph() { return graph_; }

 private:
  Result<std::shared_ptr<const Bitmap>> ContainersOf(Number user, Blocking blocking);
  // With kNever, it may not own the lock.
  std::shared_lock<std::shared_mutex> LockForReading(Blocking blocking);
  std::unique_lock<std::shared_mutex> LockForWriting();

  Graph graph_;
  UserCache cache_;
  std::shared_mutex mutex_;
  // These hold back new readers while the writer waits; std::shared_mutex alone would let them starve it.
  std::mutex turnstile_;
  std::atomic<bool> writer_waits_ = false;
};

}  // namespace manx::access
