#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/hash.h"
#include "base/random.h"
#include "features/table/held_row.h"

namespace manx::features {

// Keeps the rows that are asked for most often, within a budget. A row that is asked for once displaces none that was
// asked for more, which with keys of very unequal popularity gives more hits than keeping the most recent. Counts are
// halved now and then, so that it follows fashion. One thread uses it at a time.
class CacheShard {
 public:
  struct Entry {
    std::uint64_t name = 0;
    std::shared_ptr<const HeldRow> row;
    std::chrono::steady_clock::time_point checked;  // The database had nothing newer then.
    bool is_outdated = false;                       // It has since.
    std::uint8_t uses = 0;
  };

  void SetBudget(std::size_t bytes);

  // Null when there is none. Valid until the next Put().
  Entry* Find(std::uint64_t name);
  // The same, and it counts as a use.
  Entry* Use(std::uint64_t name);
  void CountMiss(std::uint64_t name);
  // Replaces the entry of its name, or adds it if it is worth its room.
  void Put(Entry entry);

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  // Names are the same on every node, so a table of them needs a secret of its own.
  struct NameHash {
    using is_avalanching = void;  // NOLINT(readability-identifier-naming): Boost looks for it.

    NameHash() noexcept : seed(ProcessSeed()) {}
    std::size_t operator()(std::uint64_t name) const noexcept { return SplitMix(name ^ seed).Next(); }
    std::uint64_t seed;
  };

 private:
  [[nodiscard]] std::array<std::uint8_t*, 3> CountersOf(std::uint64_t name);
  std::uint8_t CountOf(std::uint64_t name);
  void Raise(std::uint64_t name, std::uint8_t count);
  std::size_t PickVictim();
  void Evict(std::size_t place);

  std::vector<Entry> entries_;
  boost::unordered_flat_map<std::uint64_t, std::size_t, NameHash> places_;
  std::size_t bytes_ = 0;
  std::size_t bytes_max_ = 0;
  std::vector<std::uint8_t> counters_ = std::vector<std::uint8_t>(1);  // A count-min sketch of the misses.
  std::size_t misses_ = 0;                                             // Since the last halving.
  SplitMix random_{1};
};

}  // namespace manx::features
