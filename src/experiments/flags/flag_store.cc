#include "experiments/flags/flag_store.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

#include "experiments/flags/phases.h"

namespace manx::experiments {
namespace {

// SDKs ignore a payload whose time they have seen, and some keep only milliseconds. The machine's clock is used, since
// a pinned one would give the same times again to a data folder that was started afresh.
Time NextUpdateTime(Time last) {
  using std::chrono::milliseconds;
  return std::max<Time>(std::chrono::floor<milliseconds>(Clock::MachineTime()), last + milliseconds(1));
}

}  // namespace

void FlagStore::Subscribe(Listener listener) {
  const std::scoped_lock lock(listeners_mutex_);
  listeners_.push_back(std::move(listener));
}

Result<FlagStore::Committed> FlagStore::Rehearse(const Editor& edit) {
  MANX_TRY(Refresh());
  return Plan(edit);
}

Result<FlagStore::Committed> FlagStore::Plan(const Editor& edit) const {
  const StatePtr before = Current();
  MANX_ASSIGN(Change change, edit(before->definitions));
  if (!DropIdleEdits(change, before->definitions)) return Committed{before, before};
  change.revision = before->definitions.revision + 1;
  change.time = NextUpdateTime(before->definitions.updated);

  Definitions definitions = before->definitions;
  Apply(change, definitions);
  const std::shared_ptr<FlagState> after = BuildFlagState(std::move(definitions));
  if (!OnlyKills(change) && after->payload.size() > std::max(kPayloadBytesMax, before->payload.size())) {
    return Fail(ErrorCode::kTooLarge, "the flags would take {} bytes, and the most is {}", after->payload.size(),
                kPayloadBytesMax);
  }
  change.phases = NewPhases(*after->snapshot, before->definitions);
  for (auto& [key, phase] : change.phases) {
    const Phases& phases = after->definitions.experiments[key];
    phase.start = phases.empty() ? clock_.Now() : std::max(clock_.Now(), phases.back().start);
  }
  change.stops = NewStops(*after->snapshot, before->definitions, change.phases, clock_.Now());
  ApplyToPhases(change, after->definitions);
  return Committed{before, after, std::move(change)};
}

void FlagStore::Publish(const StatePtr& state, std::vector<ChangeSummary> summaries) {
  {
    const std::scoped_lock lock(history_mutex_);
    const std::uint64_t earlier = state->definitions.revision - summaries.size();
    has_history_ = earlier <= history_.size();
    history_.resize(has_history_ ? earlier : 0);
    std::ranges::move(summaries, std::back_inserter(history_));
  }
  current_.Set(state);
  const std::scoped_lock lock(listeners_mutex_);
  for (const Listener& listener : listeners_) listener(state);
}

Status FlagStore::CheckRevision(std::uint64_t revision, std::uint64_t least) {
  if (revision > Current()->definitions.revision) MANX_TRY(Refresh());
  const std::uint64_t latest = Current()->definitions.revision;
  if (revision >= least && revision <= latest) return {};
  return Fail(ErrorCode::kNotFound, "there is no revision {}; the latest is {}", revision, latest);
}

Result<Change> FlagStore::ReadChange(std::uint64_t revision) {
  MANX_TRY(CheckRevision(revision, 1));
  Change change;
  MANX_TRY(VisitRecords(revision - 1, revision, [&](std::string_view record) -> Status {
    MANX_ASSIGN(change, DecodeChange(record));
    return {};
  }));
  return change;
}

Result<Definitions> FlagStore::ReadDefinitions(std::uint64_t revision) {
  MANX_TRY(CheckRevision(revision, 0));
  Definitions definitions;
  MANX_TRY(VisitRecords(0, revision, [&](std::string_view record) {
    return DecodeChange(record).map([&](const Change& change) { Apply(change, definitions); });
  }));
  return definitions;
}

Status FlagStore::VisitHistory(std::uint64_t before, const std::function<bool(const ChangeSummary&)>& visit) const {
  const std::scoped_lock lock(history_mutex_);
  if (!has_history_)
    return Fail(ErrorCode::kUnavailable, "the history is in PostgreSQL, which this node has not reached yet");
  for (std::uint64_t revision = std::min<std::uint64_t>(before, history_.size() + 1); revision > 1;) {
    if (!visit(history_[--revision - 1])) break;
  }
  return {};
}

}  // namespace manx::experiments
