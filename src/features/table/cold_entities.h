#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/metrics.h"
#include "features/tiles/entity.h"
#include "storage/key_value_store.h"

namespace manx::features {

// The entities of a table as its last checkpoint holds them. One that is not in memory has not changed since, so
// this is where to find it. Safe to call from any thread.
class ColdEntities {
 public:
  // The store must outlive every call.
  ColdEntities(const storage::KeyValueStore& store, std::string prefix, const std::string& view, Metrics& metrics);

  [[nodiscard]] const std::string& prefix() const { return prefix_; }

  // One batched read of the disk. A key that is not there gives an absent entity.
  [[nodiscard]] Result<std::vector<EntityRef>> Load(std::span<const std::string_view> keys) const;

  // A reader offers what it has loaded to the writer, with the generation that it saw before it missed those keys.
  // Once a checkpoint has ended, one of them may have come, changed and gone again, so older offers are dropped.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }
  void Offer(std::uint64_t generation, std::span<const EntityRef> entities);
  std::vector<EntityRef> TakeOffers();
  void EndGeneration();

  static Counter& HitsOf(const std::string& view, Metrics& metrics);
  static Counter& MissesOf(const std::string& view, Metrics& metrics);
  void CountReads(std::size_t hits, std::size_t misses);

 private:
  // More is not kept, and will be read again.
  static constexpr std::size_t kOfferedBytesMax = std::size_t{2} << 20;

  const storage::KeyValueStore& store_;
  const std::string prefix_;
  Counter& hits_;
  Counter& misses_;
  std::atomic<std::uint64_t> generation_ = 0;
  std::mutex mutex_;
  std::vector<EntityRef> offers_;
  std::size_t offered_bytes_ = 0;
};

}  // namespace manx::features
