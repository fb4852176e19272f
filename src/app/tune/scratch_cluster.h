#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "search/copy/remote.h"

namespace manx::app::tune {

// The data nodes. A host that has several counts once.
struct Machines {
  // What is left for the files' cache.
  [[nodiscard]] std::uint64_t free_bytes() const { return ram_bytes - std::min(heap_bytes, ram_bytes); }

  std::uint64_t nodes = 0;
  std::uint64_t ram_bytes = 0;
  std::uint64_t heap_bytes = 0;
};

// Of all copies of an index's shards, but for `documents`.
struct IndexFigures {
  std::uint64_t documents = 0;
  std::uint64_t bytes = 0;  // Only from Settle().
  std::uint64_t segments = 0;
  std::uint64_t merges = 0;         // That are running.
  std::uint64_t search_millis = 0;  // Of their query and fetch phases.
};

// All that a run asks of OpenSearch itself. Whatever it changes has a name that starts with the run's random prefix.
class ScratchCluster {
 public:
  // `remote` must outlive it.
  explicit ScratchCluster(search::copy::Remote& remote);

  [[nodiscard]] const std::string& prefix() const { return prefix_; }
  Result<Machines> Survey();

  // Here and below, `name` follows the prefix.
  Status AwaitShards(const std::string& name);
  // Saves the index, and waits for its merges to end.
  Result<IndexFigures> Settle(const std::string& name, const Interruption& interruption);
  Result<IndexFigures> FiguresOf(const std::string& name);
  // Removes every index of the run, also after an interruption.
  Status Clear();

 private:
  Result<std::uint64_t> BytesOf(const std::string& name);
  [[nodiscard]] std::string PathOf(const std::string& name) const;

  search::copy::Remote& remote_;
  const std::string prefix_;
};

}  // namespace manx::app::tune
