// The one writer of a stream's log and of its views.
//
// Its thread takes the batches that are waiting, drops duplicates, logs them with one sync, applies them to the
// tables, and only then acknowledges. Between batches it prepares rows for the next hop, keeps the memory budget, and
// starts checkpoints and upkeep. Erasures and changes of configuration run on the same thread.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "base/queue_meter.h"
#include "features/writer/upkeep.h"
#include "features/writer/view_set.h"

namespace manx::features {

// Safe to call from any thread but its own.
class StreamWriter {
 public:
  using Config = std::shared_ptr<const events::StreamConfig>;

  // Opens the log, with no views yet. `on_views_built` is called on the writer's thread when ViewOf() has changed.
  static Result<std::unique_ptr<StreamWriter>> Open(Shared& shared, const storage::Path& folder, Config config,
                                                    std::function<void()> on_views_built);
  // Without Close() it writes no checkpoint, which loses nothing.
  ~StreamWriter();

  // A change of configuration has two steps, so that several streams can make it together. Propose() fails when stored
  // events cannot follow. Either way, call Conclude() next.
  Status Propose(Config config, Plans plans);
  void Conclude(bool accepted);
  // Returns once the views of the last change can be read.
  Status AwaitViews();
  [[nodiscard]] std::shared_ptr<const View> ViewOf(const Plan& plan) const { return views_->ViewOf(plan); }

  // As events::Sink::Store(), for a batch that was read with `config`.
  void Store(Config config, events::Batch batch, std::string batch_key,
             std::function<void(Result<events::Stored>)> done);
  // Never blocks. `done` runs once the tombstone is on disk and reads no longer see the entities.
  void Erase(Erasure erasure, std::function<void(Status)> done);
  [[nodiscard]] const History& history() const { return *history_; }

  // Finishes the accepted batches and writes a checkpoint. Later batches are refused.
  Status Close();
  // The same, without the checkpoint.
  void Stop();

 private:
  struct Write {
    Config config;
    events::Batch batch;
    std::string batch_key;
    std::function<void(Result<events::Stored>)> done;
    std::size_t sent_count = 0;
    QueueMeter::Instant entered;
  };
  struct Proposal {
    Config config;
    Plans plans;
    std::vector<ViewOrder> orders;
  };

  StreamWriter(Shared& shared, Config config, std::function<void()> on_views_built);

  Status ReplayIds();
  // Both need the lock.
  [[nodiscard]] Status CheckRoom() const;
  std::vector<Write> TakeWrites();
  Status RunAndWait(const std::function<Status()>& task);
  void Wake();
  void Run();
  Status UpdateFields(Write& write) const;
  Status LogWrites(std::span<Write> writes);
  void Commit(std::vector<Write> writes);
  Status CommitErasure(Erasure erasure);
  void HoldCheckpointsAfterJump();
  RowKeeper::Backlog Tend();

  Shared& shared_;
  const std::string name_;
  const std::function<void()> on_views_built_;
  QueueMeter meter_;
  Gauge& queued_gauge_;
  Histogram& sync_seconds_;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Write> queue_;
  std::size_t queued_events_ = 0;
  std::vector<std::function<void()>> tasks_;
  bool stopping_ = false;

  // The thread's own.
  Config config_;
  bool history_has_fields_ = false;
  std::optional<Proposal> proposal_;
  std::unique_ptr<storage::Log> log_;
  std::unique_ptr<History> history_;
  std::unique_ptr<SeenIds> ids_;
  std::unique_ptr<Checkpointer> checkpointer_;
  std::unique_ptr<ViewSet> views_;
  std::unique_ptr<Upkeep> upkeep_;
  std::thread thread_;
};

}  // namespace manx::features
