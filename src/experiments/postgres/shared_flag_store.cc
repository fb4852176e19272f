#include "experiments/postgres/shared_flag_store.h"

#include <utility>

#include "base/logging.h"
#include "storage/checked_file.h"

namespace manx::experiments {
namespace {

// Nothing depends on this lease. It is how long a dead node stays listed.
constexpr Duration kLease = std::chrono::seconds(5);

}  // namespace

SharedFlagStore::SharedFlagStore(postgres::Database& database, storage::FileSystem& files, storage::Path copy,
                                 const Clock& clock, Metrics& metrics)
    : FlagStore(clock),
      database_(database),
      files_(files),
      copy_(std::move(copy)),
      copy_failing_(metrics.GetGauge("manx_flags_copy_failing", "1 while this node's copy of the flags is behind.")),
      follower_(database, kFlagsLog, *this, kLease, metrics) {
  Result<Definitions> kept = storage::ReadChecked(files_, copy_).and_then(DecodeDefinitions);
  if (!kept && kept.error().code != ErrorCode::kNotFound)
    LogWarning("the copy of the flags is passed over: {}", kept.error().message);
  const std::shared_ptr<FlagState> state = BuildFlagState(kept ? std::move(*kept) : Definitions());
  state->is_known = kept.has_value();
  Publish(state, {});
}

Result<FlagStore::Committed> SharedFlagStore::Commit(const Editor& edit) {
  Committed done;
  const auto plan = [&](std::uint64_t, postgres::Connection&) -> Result<std::vector<std::string>> {
    MANX_ASSIGN(done, Plan(edit));
    if (done.after == done.before) return std::vector<std::string>();
    return std::vector{std::string(EncodeChange(done.change).view())};
  };
  const auto publish = [&](std::uint64_t) {
    if (done.after != done.before) Serve(done.after, {Summarize(done.change)});
  };
  MANX_ASSIGN(const std::uint64_t revision, follower_.Append({plan, publish}));
  follower_.AwaitLive(revision);
  return done;
}

Status SharedFlagStore::VisitRecords(std::uint64_t after, std::uint64_t last, const RecordVisitor& visit) {
  // Not the pool's, since `visit` may be slow.
  MANX_ASSIGN(postgres::Connection connection, database_.Connect());
  return follower_.log().Visit(connection, after, last, visit);
}

Status SharedFlagStore::Reset(std::span<const std::string> /*parts*/, postgres::Connection& /*connection*/) {
  arriving_ = Replay();
  return {};
}

Status SharedFlagStore::Apply(std::string_view record) {
  if (!arriving_) arriving_ = Replay{.definitions = Current()->definitions};
  return arriving_->Add(record);
}

void SharedFlagStore::Settle(std::uint64_t /*revision*/) {
  if (std::optional<Replay> arrived = std::exchange(arriving_, std::nullopt))
    Serve(BuildFlagState(std::move(arrived->definitions)), std::move(arrived->summaries));
}

void SharedFlagStore::Serve(const StatePtr& state, std::vector<ChangeSummary> summaries) {
  Publish(state, std::move(summaries));
  const Status kept = files_.CreateFolder(copy_.parent_path()).and_then([&] {
    return storage::WriteChecked(files_, copy_, EncodeDefinitions(state->definitions).view());
  });
  copy_failing_.Set(kept ? 0 : 1);
  if (!kept) LogWarning("a start without PostgreSQL would serve older flags: {}", kept.error().message);
}

}  // namespace manx::experiments
