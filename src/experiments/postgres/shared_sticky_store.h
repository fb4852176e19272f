// The sticky assignments of several nodes: a table in PostgreSQL, behind a bounded cache that follows its changes.
//
// A decision does not wait for its assignment to be stored. A thread offers it to the table at once, where the first
// assignment wins, and the loser's cache takes the winner's. While the database is away assignments wait in the cache,
// and a unit that the cache lacks passes for new.
#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "base/background.h"
#include "experiments/sticky/sticky_backend.h"
#include "experiments/sticky/sticky_cache.h"
#include "experiments/sticky/sticky_config.h"
#include "postgres/follower.h"

namespace manx::experiments {

class SharedStickyStore final : public StickyBackend, private postgres::Replica {
 public:
  // `database` and `metrics` must outlive it.
  SharedStickyStore(StickyConfig config, postgres::Database& database, Metrics& metrics);

  Status Open(storage::FileSystem& files, const storage::Path& folder, std::uint64_t disk_free_bytes_min) override;
  Status Close() override;

  Result<std::shared_ptr<const StickyDocument>> Find(std::string_view attribute, std::string_view value,
                                                     Blocking blocking) override;
  void Assign(std::string_view attribute, std::string_view value, const StickyDocument& assignments) override;
  void Retire(std::string_view attribute, std::string_view value, std::string_view experiment_and_version,
              std::string_view variation) override;

  Result<std::shared_ptr<const StickyDocument>> Read(std::string_view attribute, std::string_view value) override;
  Status Write(std::span<const StickyChange> changes) override;

 private:
  using Retired = std::set<std::tuple<std::string, std::string, std::string>>;  // A unit, a key and a variation.

  // Decisions' assignments, taken from the cache and not yet stored.
  struct Offer {
    std::vector<StickyCache::Unsaved> entries;
    std::vector<StickyChange> changes;
    Retired retired;
  };

  Status Reset(std::span<const std::string> parts, postgres::Connection& connection) override;
  Status Apply(std::string_view record) override;
  void Settle(std::uint64_t revision) override;

  Duration Turn();
  // Stores the assignments that decisions have made so far.
  Status Flush();
  Status Store(const Offer& offer);

  postgres::Database& database_;
  StickyCache cache_;
  Counter& blind_reads_;
  Counter& overruled_;

  std::mutex retired_mutex_;
  Retired retired_;
  std::atomic<bool> has_news_ = false;

  std::mutex flush_mutex_;
  Offer offer_;

  postgres::Follower follower_;
  Complaint complaint_{"cannot trim the log of sticky assignments"};
  Background writer_;
};

}  // namespace manx::experiments
