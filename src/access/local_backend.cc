#include "access/local_backend.h"

#include <algorithm>
#include <utility>

#include "access/journal.h"

namespace manx::access {
namespace {

bool OnlyWithdraws(std::span<const Change> changes) {
  return std::ranges::all_of(changes, [](const Change& change) {
    return change.op == Op::kLeave || change.op == Op::kRevoke || change.op == Op::kDeny;
  });
}

class LocalBackend final : public Backend {
 public:
  LocalBackend(const Config& config, storage::FileSystem& files, storage::Path folder, Journal journal, LiveGraph& live,
               GraphGauges& gauges)
      : disk_free_bytes_min_(config.disk_free_bytes_min),
        files_(files),
        folder_(std::move(folder)),
        journal_(std::move(journal)),
        live_(live),
        gauges_(gauges) {
    gauges_.Set(live_.graph(), journal_.revision());
  }

  Answers Write(Lists lists) override {
    const Status room = CheckRoom();
    if (room) return Commit(lists);
    std::vector<std::span<const Change>> taken(lists.begin(), lists.end());
    for (auto& changes : taken) {
      if (!OnlyWithdraws(changes)) changes = {};
    }
    Answers answers = Commit(taken);
    for (std::size_t i = 0; i < lists.size(); ++i) {
      if (taken[i].size() != lists[i].size()) answers[i] = Failure(room.error());
    }
    return answers;
  }

  Result<std::uint64_t> Describe(const std::function<void(const Change&)>& visit) override {
    live_.graph().Describe(visit);
    return journal_.revision();
  }

  Result<bool> CompactIfDue() override {
    if (!journal_.SnapshotIsDue()) return false;
    MANX_TRY(journal_.WriteSnapshot(live_.graph()));
    return true;
  }

  void Rest() override { journal_.Seal(); }

 private:
  [[nodiscard]] Status CheckRoom() const {
    MANX_ASSIGN(const std::uint64_t free_bytes, files_.FreeBytes(folder_));
    if (free_bytes >= disk_free_bytes_min_) return {};
    return Fail(ErrorCode::kNoSpace,
                "the disk has {} bytes free, under disk_free_min ({}); until there is room, only lists of leave, "
                "revoke and deny are taken",
                free_bytes, disk_free_bytes_min_);
  }

  Answers Commit(Lists lists) {
    Rehearsal rehearsal(live_, lists, journal_.revision());
    for (const auto changes : rehearsal.effective) journal_.Stage(changes);
    if (const Status committed = journal_.Commit(); !committed) {
      // Each answer rests on the lists before it, so they all fail.
      std::ranges::fill(rehearsal.answers, Failure(committed.error()));
    } else if (!rehearsal.edits.empty()) {
      live_.Publish(rehearsal.edits);
    }
    gauges_.Set(live_.graph(), journal_.revision());
    return std::move(rehearsal.answers);
  }

  const std::uint64_t disk_free_bytes_min_;
  storage::FileSystem& files_;
  const storage::Path folder_;
  Journal journal_;
  LiveGraph& live_;
  GraphGauges& gauges_;
};

}  // namespace

Result<std::unique_ptr<Backend>> OpenLocalBackend(const Config& config, storage::FileSystem& files,
                                                  const storage::Path& folder, LiveGraph& live, GraphGauges& gauges) {
  MANX_ASSIGN(Journal journal, Journal::Open(files, folder, config.tail_bytes_min, live.graph()));
  return std::make_unique<LocalBackend>(config, files, folder, std::move(journal), live, gauges);
}

}  // namespace manx::access
