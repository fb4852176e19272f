#include "app/tune/scratch_cluster.h"

#include <map>

#include "app/tune/scratch_manx.h"
#include "base/entropy.h"

namespace manx::app::tune {
namespace {

using search::copy::Effort;
using search::copy::RawValue;

constexpr std::size_t kPrefixDigits = 12;
constexpr std::chrono::milliseconds kPollPeriod(200);
constexpr std::chrono::hours kMergesMax(1);
constexpr int kClearRoundsMax = 5;

Status CheckAllAnswered(RawValue reply) {
  const RawValue shards = reply["_shards"];
  if (shards.present() && shards["successful"].Count() == shards["total"].Count()) return {};
  return Fail(ErrorCode::kUnavailable, "not all of its shards gave their statistics");
}

}  // namespace

// The prefix must not start with an installation's, which by default is "manx-".
ScratchCluster::ScratchCluster(search::copy::Remote& remote)
    : remote_(remote), prefix_(fmt::format("tune-manx-{}-", RandomDigits(kPrefixDigits))) {}

std::string ScratchCluster::PathOf(const std::string& name) const {
  return "/" + search::copy::PathSegment(prefix_ + name);
}

Result<Machines> ScratchCluster::Survey() {
  MANX_ASSIGN(const std::string body, remote_.Call({"GET", "/_nodes/data:true/stats/os,jvm"}));
  Machines machines;
  std::map<std::string, std::uint64_t> ram_by_host;
  for (const auto& [id, node] : RawValue(body)["nodes"].Members()) {
    ++machines.nodes;
    ram_by_host[node["host"].present() ? node["host"].Text() : id] =
        node["os"]["mem"]["total_in_bytes"].Count().value_or(0);
    machines.heap_bytes += node["jvm"]["mem"]["heap_max_in_bytes"].Count().value_or(0);
  }
  for (const auto& [host, bytes] : ram_by_host) machines.ram_bytes += bytes;
  if (machines.nodes == 0) return Fail(ErrorCode::kUnavailable, "{} lists no data node", remote_.url());
  return machines;
}

Status ScratchCluster::AwaitShards(const std::string& name) {
  return remote_.Call({"GET", "/_cluster/health" + PathOf(name) + "?wait_for_status=green&timeout=30s"})
      .map([](const std::string&) {});
}

Result<IndexFigures> ScratchCluster::FiguresOf(const std::string& name) {
  MANX_ASSIGN(const std::string body, remote_.Call({"GET", PathOf(name) + "/_stats/docs,segments,merge,search"}));
  MANX_TRY(CheckAllAnswered(RawValue(body)));
  const RawValue all = RawValue(body)["_all"];
  const auto total = [&](std::string_view group, std::string_view figure) {
    return all["total"][group][figure].Count().value_or(0);
  };
  return IndexFigures{
      .documents = all["primaries"]["docs"]["count"].Count().value_or(0),
      .segments = total("segments", "count"),
      .merges = total("merges", "current"),
      .search_millis = total("search", "query_time_in_millis") + total("search", "fetch_time_in_millis")};
}

// The size in `_stats` may be ten seconds old, and counts the files that a merge has replaced.
Result<std::uint64_t> ScratchCluster::BytesOf(const std::string& name) {
  MANX_ASSIGN(const std::string body, remote_.Call({"GET", PathOf(name) + "/_segments"}));
  MANX_TRY(CheckAllAnswered(RawValue(body)));
  std::uint64_t bytes = 0;
  for (const auto& [number, copies] : RawValue(body)["indices"][prefix_ + name]["shards"].Members()) {
    for (const RawValue copy : copies.Items()) {
      for (const auto& [id, segment] : copy["segments"].Members()) {
        if (segment["search"].json() == "true") bytes += segment["size_in_bytes"].Count().value_or(0);
      }
    }
  }
  return bytes;
}

Result<IndexFigures> ScratchCluster::Settle(const std::string& name, const Interruption& interruption) {
  const auto deadline = std::chrono::steady_clock::now() + kMergesMax;
  for (IndexFigures last;; interruption.Sleep(kPollPeriod)) {
    MANX_TRY(remote_.Call({"POST", PathOf(name) + "/_refresh"}));
    MANX_TRY(remote_.Call({"POST", PathOf(name) + "/_flush"}));
    MANX_ASSIGN(IndexFigures figures, FiguresOf(name));
    MANX_ASSIGN(figures.bytes, BytesOf(name));
    if (figures.merges == 0 && figures.bytes == last.bytes && figures.segments == last.segments) return figures;
    if (std::chrono::steady_clock::now() > deadline)
      return Fail(ErrorCode::kUnavailable, "it still merges after an hour");
    last = figures;
  }
}

// By name, since a cluster may forbid deleting by a pattern.
Status ScratchCluster::Clear() {
  const auto clear = [&]() -> Status {
    for (int round = 0; round < kClearRoundsMax; ++round) {
      MANX_ASSIGN(const std::string body, remote_.Call({.method = "GET",
                                                        .path = "/" + prefix_ + "*/_settings?expand_wildcards=all",
                                                        .effort = Effort::kDespiteInterruption}));
      bool found = false;
      for (const auto& [name, settings] : RawValue(body).Members()) {
        if (!name.starts_with(prefix_)) continue;
        found = true;
        const auto deleted = remote_.Call(
            {.method = "DELETE", .path = PathOf(name.substr(prefix_.size())), .effort = Effort::kDespiteInterruption});
        if (!deleted && deleted.error().code != ErrorCode::kNotFound) return Failure(deleted.error());
      }
      if (!found) return {};
    }
    return Fail(ErrorCode::kUnavailable, "they keep coming back");
  };
  const Status cleared = clear();
  if (cleared) return {};
  return Within(fmt::format("the scratch indexes {}* may be left, so delete them", prefix_), cleared.error());
}

}  // namespace manx::app::tune
