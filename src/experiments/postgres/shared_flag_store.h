// The flags of several nodes: a revision log in PostgreSQL, kept whole, which every node follows.
//
// A change is planned on the latest revision and appended only if that still is the latest. Decisions never depend on
// the database: a node serves the last revision that it had, and keeps a copy of it for its next start.
#pragma once

#include <optional>

#include "experiments/flags/flag_store.h"
#include "postgres/follower.h"
#include "storage/file_system.h"

namespace manx::experiments {

inline constexpr const char* kFlagsLog = "flags";

class SharedFlagStore final : public FlagStore, private postgres::Replica {
 public:
  // Serves the file `copy`, if there is one. What it is given by reference must outlive it.
  SharedFlagStore(postgres::Database& database, storage::FileSystem& files, storage::Path copy, const Clock& clock,
                  Metrics& metrics);

  Status Start() override { return follower_.Start(); }
  void Stop() override { follower_.Stop(); }
  Result<Committed> Commit(const Editor& edit) override;

 private:
  Status Refresh() override { return follower_.Refresh(); }
  Status VisitRecords(std::uint64_t after, std::uint64_t last, const RecordVisitor& visit) override;

  Status Reset(std::span<const std::string> parts, postgres::Connection& connection) override;
  Status Apply(std::string_view record) override;
  void Settle(std::uint64_t revision) override;

  void Serve(const StatePtr& state, std::vector<ChangeSummary> summaries);

  postgres::Database& database_;
  storage::FileSystem& files_;
  const storage::Path copy_;
  Gauge& copy_failing_;
  std::optional<Replay> arriving_;  // Between the first Apply() or Reset(), and Settle().
  postgres::Follower follower_;
};

}  // namespace manx::experiments
