// Removes from one stream what is old or erased: events past their retention, tiles that no window holds, and the
// values that tombstones name. Only the stream's writer uses it.
//
// A round ends the log's segment and waits for a checkpoint, so that no replay needs the records that it is about to
// change. Another thread then rewrites the files, and lists the entities that have tiles to lose. The writer
// trims those, a slice at a time.
#pragma once

#include <chrono>
#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "events/stream_config.h"
#include "features/history/history.h"
#include "features/writer/checkpointer.h"

namespace manx::features {

class Upkeep {
 public:
  // The references must outlive it.
  Upkeep(Shared& shared, History& history, storage::Log& log, Checkpointer& checkpointer);
  ~Upkeep() { Stop(); }

  // Does what is due. `views` must be all the stream's stored tables, and stay the same until Stop(). Returns true when
  // it has more to do at once.
  bool Tend(const events::StreamConfig& stream, StoredViews views);

  // Gives up the round under way, which loses nothing.
  void Stop();

 private:
  using SteadyTime = std::chrono::steady_clock::time_point;

  struct Round {
    std::uint64_t checkpoint = 0;  // To wait for.
    storage::Sequence end = 0;
    std::optional<std::uint64_t> erasure_count;  // Those before it are carried out.
    std::vector<std::string> row_key;
    std::optional<Time> now;  // Nothing while deletion by age is paused.
    Time expired_before = Time::min();
    bool trims = false;
    std::vector<std::shared_ptr<StoredView>> views;
    std::vector<std::vector<std::string>> keys_to_trim;  // By view.
    bool found_all_keys = true;
  };

  Status BeginIfDue(const events::StreamConfig& stream, StoredViews views);
  Result<bool> HasExpiredEvents(Duration retention, Time now);
  Status Rewrite(Round& round, const std::stop_token& stop);
  Status FindKeysToTrim(Round& round, Time now, const std::stop_token& stop) const;
  Result<bool> Continue(Round& round);

  Shared& shared_;
  History& history_;
  storage::Log& log_;
  Checkpointer& checkpointer_;
  SteadyTime look_at_;
  std::optional<SteadyTime> erasures_due_at_;
  std::uint64_t purged_count_ = 0;  // The erasures before this one have left the checkpoint's files.
  std::optional<Time> oldest_arrival_;
  std::optional<Round> round_;
  std::optional<SteadyTime> rewriting_since_;
  std::stop_source stop_;
  std::future<Status> rewriting_;
};

}  // namespace manx::features
