// The graph of several nodes: a revision log in PostgreSQL, with a record for each list, which every node follows.
//
// A list is checked against the latest revision and appended only if that still is the latest, so lists from different
// nodes serialize. It is answered once every node has it or has lost its lease, and a node without a lease reads
// nothing.
#pragma once

#include <atomic>
#include <string_view>

#include "access/backend.h"
#include "access/config.h"
#include "postgres/follower.h"

namespace manx::access {

inline constexpr const char* kAccessLog = "access";

class SharedBackend final : public Backend, private postgres::Replica {
 public:
  // All but `config` must outlive this object.
  SharedBackend(const Config& config, postgres::Database& database, LiveGraph& live, GraphGauges& gauges,
                Metrics& metrics);

  Answers Write(Lists lists) override;
  Result<std::uint64_t> Describe(const std::function<void(const Change&)>& visit) override;
  Result<bool> CompactIfDue() override;

  // Loads the graph if the database answers, and follows it either way.
  Status Join() { return follower_.Start(); }
  // Gives up the lease.
  void Leave() { follower_.Stop(); }

  // What `read` gives, unless the graph may lack an acknowledged change. For any thread; it adds no wait.
  template <typename Read>
  auto UnderLease(const Read& read) const -> decltype(read()) {
    // The lease comes first: one that was renewed after the read says nothing about what was read. And a reload passes
    // through old revisions.
    const std::uint64_t resets = resets_;
    MANX_TRY(follower_.CheckLease());
    auto answer = read();
    if (resets != resets_) return Fail(ErrorCode::kUnavailable, "this node is reloading the access graph");
    return answer;
  }

 private:
  Status Reset(std::span<const std::string> parts, postgres::Connection& connection) override;
  Status Apply(std::string_view record) override;
  void Settle(std::uint64_t revision) override;

  Result<Answers> Commit(Lists lists);

  const std::uint64_t tail_bytes_min_;
  LiveGraph& live_;
  GraphGauges& gauges_;
  Histogram& spread_duration_;
  std::atomic<std::uint64_t> resets_ = 0;
  postgres::Follower follower_;
};

}  // namespace manx::access
