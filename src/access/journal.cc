#include "access/journal.h"

#include <algorithm>
#include <utility>

#include "access/record.h"
#include "storage/checked_file.h"
#include "storage/log_reader.h"
#include "storage/log_rewrite.h"

namespace manx::access {
namespace {

constexpr std::string_view kSnapshotName = "snapshot";

}  // namespace

Journal::Journal(storage::FileSystem& files, storage::Path folder, std::uint64_t tail_bytes_min)
    : files_(&files), folder_(std::move(folder)), tail_bytes_min_(tail_bytes_min), due_at_bytes_(tail_bytes_min) {}

Result<Journal> Journal::Open(storage::FileSystem& files, const storage::Path& folder, std::uint64_t tail_bytes_min,
                              Graph& graph) {
  Journal journal(files, folder, tail_bytes_min);
  MANX_ASSIGN(journal.log_, storage::Log::Open(files, folder, {}));
  MANX_ASSIGN(const std::uint64_t first, journal.LoadSnapshot(graph));
  MANX_ASSIGN(const auto segments, storage::ListSegments(files, folder));
  // Serving without the missing changes could give back access that was revoked.
  if (first > journal.revision() || first < segments.front()) {
    return Fail(ErrorCode::kCorrupt,
                "{} has a snapshot of revision {} and a log from {} to {}, which do not join; restore it from a backup",
                folder.string(), first, segments.front(), journal.revision());
  }
  for (storage::LogReader reader(files, folder, first); reader.position() < journal.revision();) {
    MANX_ASSIGN(const std::string_view record, reader.Next());
    if (const Status replayed = LoadRecord(record, graph); !replayed) return Within(folder.string(), replayed.error());
    journal.tail_bytes_ += sizeof(storage::FrameHeader) + record.size();
  }
  return journal;
}

Result<std::uint64_t> Journal::LoadSnapshot(Graph& graph) {
  const storage::Path file = folder_ / kSnapshotName;
  const auto content = storage::ReadChecked(*files_, file);
  if (!content && content.error().code == ErrorCode::kNotFound) return 0;
  if (!content) return Failure(content.error());
  ByteReader in(*content);
  const auto revision = in.Fixed<std::uint64_t>();
  if (const Status replayed = LoadRecord(in.rest(), graph); !replayed) return Within(file.string(), replayed.error());
  due_at_bytes_ = std::max<std::uint64_t>(tail_bytes_min_, content->size());
  return revision;
}

void Journal::Stage(std::span<const Change> changes) {
  const Buffer record = EncodeRecord(changes);
  log_->Stage(record.view());
  staged_bytes_ += sizeof(storage::FrameHeader) + record.size();
}

Status Journal::Commit() {
  const std::uint64_t bytes = std::exchange(staged_bytes_, 0);
  MANX_TRY(log_->Commit());
  tail_bytes_ += bytes;
  return {};
}

Status Journal::WriteSnapshot(const Graph& graph) {
  Buffer content;
  PutFixed(content, revision());
  content.Append(kChangesKind);
  graph.Describe([&](const Change& change) { PutChange(content, change); });
  tail_bytes_ = 0;
  due_at_bytes_ = std::max<std::uint64_t>(tail_bytes_min_, content.size());
  MANX_TRY(log_->Roll());
  MANX_TRY(storage::WriteChecked(*files_, folder_ / kSnapshotName, content.view()));
  return storage::DropRecords(*files_, folder_, revision());
}

}  // namespace manx::access
