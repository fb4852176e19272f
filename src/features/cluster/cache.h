// A serving node's entities, with their ready rows. Safe to call from any thread.
//
// A row is fresh while it is known to have been the database's newest within `staleness`: because it was loaded since,
// or because no change to it had been announced by then. Any other is loaded again, once however many wait for it.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "base/metrics.h"
#include "features/cluster/cache_shard.h"

namespace manx::features {

class Cache {
 public:
  using Instant = std::chrono::steady_clock::time_point;
  using Rows = std::vector<std::shared_ptr<const HeldRow>>;

  // One table, under one plan.
  struct Origin {
    const Plan& plan;
    std::uint64_t plan_number;  // No other plan of this process has it.
    std::uint64_t table_hash;
    std::function<Result<std::vector<EntityRef>>(std::span<const std::string_view> keys)> load;
    Counter& hits;
    Counter& misses;
  };

  Cache(Duration staleness, Metrics& metrics);

  static std::uint64_t NameOf(std::uint64_t table_hash, std::string_view key) { return HashBytes(key, table_hash); }

  void SetBudget(std::size_t bytes);

  // A row for each key. If loading fails, rows that are no longer fresh serve, and only a key with none fails the read.
  Result<Rows> Read(const Origin& origin, std::span<const std::string_view> keys, Time now, Blocking blocking);
  // When it last served a row that was not fresh.
  [[nodiscard]] Instant last_stale() const { return last_stale_; }

  // For the follower of changes. Every change that was announced before `moment` has been passed to Outdate().
  void Outdate(std::uint64_t name);
  void NoteCurrent(Instant moment) { current_ = moment; }
  // Changes before now may have been missed.
  void DistrustOlder() { trusted_from_ = std::chrono::steady_clock::now(); }

 private:
  static constexpr std::size_t kShards = 16;

  // The keys that one read is loading.
  struct Flight {
    std::vector<std::string_view> keys;  // Valid while some shard lists it.
    std::promise<Result<Rows>> landing;
    std::shared_future<Result<Rows>> rows = landing.get_future();
  };
  struct Seat {
    std::shared_ptr<Flight> flight;
    std::size_t place = 0;
    bool is_outdated = false;
  };
  struct Shard {
    std::mutex mutex;
    CacheShard entries;
    boost::unordered_flat_map<std::uint64_t, Seat, CacheShard::NameHash> loading;
  };

  Shard& ShardOf(std::uint64_t name) { return shards_[name % kShards]; }
  [[nodiscard]] Instant KnownNewestAt(const CacheShard::Entry& entry) const;
  Status LoadMissing(const Origin& origin, std::span<const std::string_view> keys, std::span<const std::size_t> missing,
                     Time now, Rows& rows);
  void Fly(const Origin& origin, Flight& flight, Instant began, Time now);
  void Keep(Shard& shard, CacheShard::Entry entry);

  const Duration staleness_;
  Gauge& size_;
  Gauge& bytes_;
  Counter& stale_rows_;
  std::atomic<Instant> current_{};
  std::atomic<Instant> trusted_from_{Instant::max()};
  std::atomic<Instant> last_stale_{};
  std::array<Shard, kShards> shards_;
};

}  // namespace manx::features
