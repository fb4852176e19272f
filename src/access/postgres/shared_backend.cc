#include "access/postgres/shared_backend.h"

#include <chrono>
#include <optional>
#include <utility>

#include "access/record.h"

namespace manx::access {
namespace {

// Of the lists that share a statement. A longer one has its own.
constexpr std::size_t kBatchBytesMax = std::size_t{16} << 20;

std::size_t LengthOfBatch(Lists lists) {
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < lists.size(); ++i) {
    for (const Change& change : lists[i]) bytes += sizeof change + change.first.size() + change.second.size();
    if (i > 0 && bytes > kBatchBytesMax) return i;
  }
  return lists.size();
}

}  // namespace

SharedBackend::SharedBackend(const Config& config, postgres::Database& database, LiveGraph& live, GraphGauges& gauges,
                             Metrics& metrics)
    : tail_bytes_min_(config.tail_bytes_min),
      live_(live),
      gauges_(gauges),
      spread_duration_(metrics.GetHistogram("manx_access_spread_duration_seconds",
                                            "Waiting for the other nodes to apply a change or lose their leases.")),
      follower_(database, kAccessLog, *this, config.lease, metrics) {}

Answers SharedBackend::Write(Lists lists) {
  Answers answers;
  while (answers.size() < lists.size()) {
    const Lists rest = lists.subspan(answers.size());
    const Result<Answers> batch = Commit(rest.first(LengthOfBatch(rest)));
    if (batch) {
      answers.insert(answers.end(), batch->begin(), batch->end());
    } else {
      answers.resize(lists.size(), Failure(batch.error()));
    }
  }
  return answers;
}

Result<Answers> SharedBackend::Commit(Lists lists) {
  std::optional<Rehearsal> rehearsal;
  const auto plan = [&](std::uint64_t revision, postgres::Connection&) -> Result<std::vector<std::string>> {
    std::vector<std::string> records;
    for (const auto changes : rehearsal.emplace(live_, lists, revision).effective) {
      records.emplace_back(EncodeRecord(changes).view());
    }
    return records;
  };
  Answers answers;
  const auto publish = [&](std::uint64_t revision) {
    if (!rehearsal) return;
    if (!rehearsal->edits.empty()) live_.Publish(rehearsal->edits);
    answers = std::move(rehearsal->answers);
    Settle(revision);
  };
  MANX_ASSIGN(const std::uint64_t revision, follower_.Append({plan, publish}));

  // Also when nothing changed: the list may repeat one that has yet to reach some node.
  const auto started = std::chrono::steady_clock::now();
  if (const Status spread = follower_.AwaitAll(revision); !spread) {
    return Fail(ErrorCode::kUnavailable, "{}; the change is stored, but may not hold on every node, so send it again",
                spread.error().message);
  }
  spread_duration_.Record(std::chrono::steady_clock::now() - started);
  return answers;
}

Result<std::uint64_t> SharedBackend::Describe(const std::function<void(const Change&)>& visit) {
  return UnderLease([&]() -> Result<std::uint64_t> {
    std::uint64_t described = 0;
    follower_.Inspect([&](std::uint64_t revision) {
      live_.graph().Describe(visit);
      described = revision;
    });
    return described;
  });
}

Result<bool> SharedBackend::CompactIfDue() {
  return follower_.CompactIfDue(tail_bytes_min_, [this] { return EncodeGraph(live_.graph()); });
}

Status SharedBackend::Reset(std::span<const std::string> parts, postgres::Connection& /*connection*/) {
  ++resets_;
  return live_.Rebuild([&](Graph& graph) -> Status {
    for (const std::string& part : parts) MANX_TRY(LoadRecord(part, graph));
    return {};
  });
}

Status SharedBackend::Apply(std::string_view record) {
  std::vector<Change> changes;
  MANX_TRY(VisitRecord(record, [&](const Change& change) { changes.push_back(change); }));
  live_.Replay(changes);
  return {};
}

void SharedBackend::Settle(std::uint64_t revision) { gauges_.Set(live_.graph(), revision); }

}  // namespace manx::access
