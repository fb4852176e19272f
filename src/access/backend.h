// Where the graph's changes are made durable: the data folder, or PostgreSQL.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "access/live_graph.h"
#include "base/metrics.h"

namespace manx::access {

using Lists = std::span<const std::span<const Change>>;
using Answers = std::vector<Result<std::uint64_t>>;

// It alone changes the LiveGraph that it was given. The store's writer makes the calls.
class Backend {
 public:
  virtual ~Backend() = default;

  // Gives for each list the revision after it, once that is durable and every reader sees it.
  virtual Answers Write(Lists lists) = 0;
  // As Graph::Describe(). Gives the revision.
  virtual Result<std::uint64_t> Describe(const std::function<void(const Change&)>& visit) = 0;
  // Says whether a snapshot was due and written.
  virtual Result<bool> CompactIfDue() = 0;
  // No list has come for a while, or none will.
  virtual void Rest() {}
};

// What lists would do, one after the other, to a graph at `revision`.
struct Rehearsal {
  Rehearsal(LiveGraph& live, Lists lists, std::uint64_t revision);

  Answers answers;
  std::vector<std::span<const Change>> effective;  // Each makes a revision.
  Edits edits;                                     // For LiveGraph::Publish().
};

class GraphGauges {
 public:
  explicit GraphGauges(Metrics& metrics);

  void Set(const Graph& graph, std::uint64_t revision);

 private:
  Gauge& revision_;
  std::array<Gauge*, kLinkKinds> links_{};
};

}  // namespace manx::access
