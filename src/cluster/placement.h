// Which node holds which key, by rendezvous hashing: each node draws a lot for the key, and the highest lots win. So a
// node that comes or goes moves only its own share. Nothing depends on two nodes agreeing, but their hit rates.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/column.h"

namespace manx::cluster {

// Immutable.
class Placement {
 public:
  struct Node {
    std::string address;
    bool is_self = false;
  };

  // With no nodes, this one has every key.
  Placement(std::vector<Node> nodes, std::size_t replicas);

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] bool is_alone() const { return nodes_.size() == 1 && nodes_.front().is_self; }

  // For each node, the rows of `key` that go to it, ascending. Of a key's replicas this node is preferred, and
  // otherwise `salt` picks one. A key falls to the same node however it is typed: 7, 7.0 or "7".
  [[nodiscard]] std::vector<std::vector<std::uint32_t>> Split(std::span<const Column* const> key,
                                                              std::uint64_t salt) const;

 private:
  std::vector<Node> nodes_;
  std::vector<std::uint64_t> seeds_;
  std::size_t replicas_;
};

}  // namespace manx::cluster
