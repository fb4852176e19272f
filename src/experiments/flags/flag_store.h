// The durable flags. Each change is a record of a log; it is synced, then published as a new immutable state. A
// subclass keeps the log, in the data folder or in PostgreSQL. Safe to call from any thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/published.h"
#include "base/result.h"
#include "experiments/flags/change.h"
#include "experiments/flags/flag_state.h"

namespace manx::experiments {

class FlagStore {
 public:
  static constexpr std::size_t kPayloadBytesMax = std::size_t{32} << 20;

  using StatePtr = std::shared_ptr<const FlagState>;
  using Listener = std::function<void(const StatePtr& state)>;
  // Says what to change, given the present definitions. No other change comes between: if another node makes one, it
  // is called again.
  using Editor = std::function<Result<Change>(const Definitions& present)>;

  virtual ~FlagStore() = default;

  // Begin and end following other nodes' changes.
  virtual Status Start() { return {}; }
  virtual void Stop() {}

  // Never null. Takes no lock.
  [[nodiscard]] StatePtr Current() const { return current_.Get(); }

  // `listener` runs after each change, in order, or once for several of other nodes: Current() has the new state, and
  // the writer has not been answered yet. It must be quick, must not change flags, and must stay valid while changes
  // can come.
  void Subscribe(Listener listener);

  // The functions below wait for the disk or the database: keep them off the event loops.

  struct Committed {
    StatePtr before;
    StatePtr after;  // The same, when the change altered nothing.
    Change change;   // Without the edits that altered nothing.
  };
  // On failure nothing has changed, unless the error says that it may have.
  virtual Result<Committed> Commit(const Editor& edit) = 0;
  // What Commit() would do now. Nothing changes.
  [[nodiscard]] Result<Committed> Rehearse(const Editor& edit);

  // Each fails with kNotFound for a revision that has not been. ReadChange() counts from 1, ReadDefinitions() from 0.
  [[nodiscard]] Result<Change> ReadChange(std::uint64_t revision);
  [[nodiscard]] Result<Definitions> ReadDefinitions(std::uint64_t revision);

  // Shows `visit` the changes before the revision `before`, newest first, until it returns false.
  Status VisitHistory(std::uint64_t before, const std::function<bool(const ChangeSummary&)>& visit) const;

 protected:
  using RecordVisitor = std::function<Status(std::string_view record)>;

  explicit FlagStore(const Clock& clock) : clock_(clock) {}

  // What `edit` would do to Current().
  [[nodiscard]] Result<Committed> Plan(const Editor& edit) const;
  // `summaries` are those of the revisions that end with the state's. One call at a time.
  void Publish(const StatePtr& state, std::vector<ChangeSummary> summaries);

 private:
  // Makes Current() the latest revision of any node.
  virtual Status Refresh() { return {}; }
  // The encoded changes after the revision `after`, up to `last`.
  virtual Status VisitRecords(std::uint64_t after, std::uint64_t last, const RecordVisitor& visit) = 0;

  Status CheckRevision(std::uint64_t revision, std::uint64_t least);

  const Clock& clock_;
  Published<FlagState> current_;

  std::mutex listeners_mutex_;
  std::vector<Listener> listeners_;

  mutable std::mutex history_mutex_;
  std::vector<ChangeSummary> history_;
  bool has_history_ = false;
};

}  // namespace manx::experiments
