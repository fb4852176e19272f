#pragma once

#include <chrono>
#include <cstddef>

#include "base/clock.h"
#include "base/deletion_clock.h"
#include "base/limits.h"
#include "base/metrics.h"
#include "features/writer/memory_budget.h"
#include "storage/key_value_store.h"
#include "storage/log.h"

namespace manx::features {

// When a stream's changed entities are written out. The tail is the events logged since the last checkpoint, which
// a restart replays.
struct CheckpointPolicy {
  // A checkpoint costs by the entity, so it waits for a tail of this length and of several events for each entity,
  std::size_t tail_events_min = 1'000'000;
  std::size_t events_per_entity = 4;
  // but no longer than any of these allow.
  std::size_t tail_events_max = 5'000'000;
  std::size_t unsaved_ids_max = 1'500'000;
  std::chrono::seconds age_max{300};
  // A pause in the events is a good moment for one that is worth its while.
  std::chrono::seconds idle{5};
  std::size_t idle_tail_events_min = 50'000;
};

// When old and erased data is removed.
struct UpkeepPolicy {
  std::chrono::milliseconds look_every{200};
  std::chrono::milliseconds erasure_delay{2000};  // So that a run of erasures shares one pass over the log.
  std::chrono::milliseconds retry_pause{10'000};
  std::chrono::milliseconds jump_pause = std::chrono::hours(1);
  Duration trim_every = std::chrono::hours(6);  // Of the store's clock.
};

// What a store is given. The references outlive it.
struct StoreContext {
  storage::FileSystem& files;
  const Clock& clock;
  Metrics& metrics;
  Limits limits;
  storage::LogOptions log;
  CheckpointPolicy checkpoints;
  UpkeepPolicy upkeep;
};

// What the streams of one store share.
struct Shared : StoreContext {
  explicit Shared(const StoreContext& context) : StoreContext(context), deletion_clock(clock, upkeep.jump_pause) {}

  DeletionClock deletion_clock;
  MemoryBudget budget;
  std::atomic<std::uint64_t> disk_free_bytes_min = 0;
  std::unique_ptr<storage::KeyValueStore> store;
};

}  // namespace manx::features
