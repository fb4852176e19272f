// The steps of one search, from the names of its indexes to its answer.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "search/api/endpoint.h"
#include "search/api/read_task.h"
#include "search/dsl/search_parser.h"
#include "search/opensearch/remote_search.h"

namespace manx::search {

// Which hits of a plan to list.
struct Page {
  std::string_view scroll_id = {};
  // Of a scroll: the hits that earlier pages listed, for each index and segment.
  std::span<const std::vector<Bitmap>> listed = {};
  bool is_first = true;                      // Only that one aggregates, and counts as a use of its fields.
  std::optional<std::uint64_t> total = {};   // When it is known already.
  std::optional<int> status = {};            // Of an entry of _msearch.
  opensearch::Position* position = nullptr;  // Of a scroll on OpenSearch, in place of `listed`.
};

// Lives for one try of one search. What it is given must outlive it.
class SearchRun {
 public:
  // What all searches of a server share.
  struct Shared {
    explicit Shared(const ApiContext& context);

    ApiContext api;
    std::array<Histogram*, kPhaseNames.size()> phases{};
    Counter& slow;
  };

  // `text` is the search's body, for the slow log.
  SearchRun(const Shared& shared, const Caller& caller, std::string_view text, Stopwatch& watch, Blocking blocking)
      : shared_(shared), caller_(caller), text_(text), watch_(watch), blocking_(blocking) {}

  // One of these comes first. On OpenSearch, call the whole run through WithCurrent().
  Status Open(std::string_view indexes, const ResolveOptions& options);
  Status Open(std::vector<IndexPtr> indexes);
  Status Open(std::vector<std::shared_ptr<const Snapshot>> snapshots);

  // `body` may be empty. It ends the life of the calling thread's last ParseJson() result.
  Result<SearchPlan> Plan(const Buffer& body, SearchSource source, std::optional<Time> now = {});

  // These append the answer, and end the run. After a failure what they appended is of no use.
  Result<Found> Search(const SearchPlan& plan, const Page& page, Buffer& out);
  Status Count(const SearchPlan& plan, Buffer& out);

  [[nodiscard]] const std::vector<IndexPtr>& indexes() const { return indexes_; }
  [[nodiscard]] const std::vector<std::shared_ptr<const Snapshot>>& snapshots() const { return snapshots_; }
  [[nodiscard]] const std::vector<View>& views() const { return views_; }
  [[nodiscard]] const opensearch::Times& times() const { return times_; }

 private:
  template <typename T>
  Result<T> Timed(Phase phase, Result<T> result);
  Status MakeViews();
  Result<SearchPlan> Parse(const Buffer& body, SearchSource source, Time now) const;
  [[nodiscard]] std::vector<Target> TargetsOf(const SearchPlan& plan, const Page& page) const;
  // These two leave out the first `from` hits.
  Result<Found> CollectHere(std::span<const Target> targets, const Selection& selection, std::uint32_t from,
                            std::span<const Aggregation> plans, Buffer& aggregations) const;
  Result<Found> CollectRemotely(const opensearch::Search& search, Buffer& aggregations);
  [[nodiscard]] bool is_remote() const { return shared_.api.catalog.remote() != nullptr && !views_.empty(); }
  Status WriteHits(const SearchPlan& plan, std::span<const Target> targets, const Found& found, Buffer& out) const;
  void WriteShards(JsonWriter& out) const;
  void WriteProfile(const Found& found, JsonWriter& out) const;
  void CountUses(const SearchPlan& plan) const;
  void Record(std::string_view outcome) const;

  const Shared& shared_;
  const Caller& caller_;
  const std::string_view text_;
  Stopwatch& watch_;
  const Blocking blocking_;
  std::vector<IndexPtr> indexes_;
  std::vector<std::shared_ptr<const Snapshot>> snapshots_;
  std::vector<View> views_;
  std::uint64_t visited_ = 0;
  opensearch::Documents fetched_;
  opensearch::Times times_;
};

}  // namespace manx::search
