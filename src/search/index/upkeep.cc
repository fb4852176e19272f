#include "search/index/upkeep.h"

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "base/threads.h"

namespace manx::search {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kPauseWithoutIndexes{500};

struct Lane {
  const char* name;
  ThreadKind kind;
  milliseconds pause;
  bool (*tend)(LocalIndex& index, LocalIndex::Instant now);  // Whether more work may follow at once.
};

void Run(const LocalCatalog& catalog, const Lane& lane, const std::stop_token& stop) {
  BecomeThread(lane.kind, lane.name);
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex);
  while (!stop.stop_requested()) {
    bool busy = false;
    milliseconds pause = kPauseWithoutIndexes;
    for (const auto directory = catalog.directory(); const auto& [name, index] : directory->indexes) {
      busy |= lane.tend(AsLocal(*index), LocalIndex::Instant::clock::now());
      pause = lane.pause;
    }
    if (!busy) stopped.wait_for(lock, stop, pause, [] { return false; });
  }
}

constexpr Lane kLanes[] = {
    {"search_refresh", ThreadKind::kWorker, milliseconds(50),
     [](LocalIndex& index, LocalIndex::Instant now) {
       index.TendRefresh(now);
       return false;
     }},
    {"search_commit", ThreadKind::kWorker, milliseconds(250),
     [](LocalIndex& index, LocalIndex::Instant now) {
       index.TendCommit(now);
       return false;
     }},
    {"search_merge", ThreadKind::kBackground, milliseconds(100),
     [](LocalIndex& index, LocalIndex::Instant now) { return index.TendMerges(now); }},
};

}  // namespace

Upkeep::Upkeep(const LocalCatalog& catalog) {
  for (const Lane& lane : kLanes) {
    threads_.emplace_back([&catalog, &lane](const std::stop_token& stop) { Run(catalog, lane, stop); });
  }
}

}  // namespace manx::search
