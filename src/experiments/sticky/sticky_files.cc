#include "experiments/sticky/sticky_files.h"

#include <array>
#include <map>
#include <utility>

#include "storage/log.h"
#include "storage/log_reader.h"

namespace manx::experiments {
namespace {

constexpr char kVersion = 1;
constexpr std::string_view kPositionKey = "p";

Failure Unreadable() {
  return Fail(ErrorCode::kCorrupt, "the stored sticky assignments are damaged, or of a newer format");
}

// What the log has done to a unit since the checkpoint.
struct Tail {
  bool was_forgotten = false;
  StickyDocument assignments;
};
using Tails = std::map<std::string, Tail>;

Result<Tails> ReadTails(storage::LogReader reader, storage::Sequence end) {
  Tails tails;
  while (reader.position() < end) {
    MANX_ASSIGN(const auto changes, reader.Next().and_then(DecodeStickyRecord));
    for (const StickyChange& change : changes) {
      Tail& tail = tails[change.unit];
      tail.was_forgotten |= change.assignments.empty();
      ApplyChange(change, tail.assignments);
    }
  }
  return tails;
}

}  // namespace

Buffer EncodeStickyRecord(std::span<const StickyChange> changes) {
  Buffer record;
  record.Append(kVersion);
  for (const StickyChange& change : changes) {
    PutText(record, change.unit);
    PutDocument(record, change.assignments);
  }
  return record;
}

Result<std::vector<StickyChange>> DecodeStickyRecord(std::string_view record) {
  ByteReader in(record);
  if (in.Fixed<char>() != kVersion) return Unreadable();
  std::vector<StickyChange> changes;
  while (!in.done()) changes.push_back({.unit = std::string(in.Text()), .assignments = ReadDocument(in)});
  if (!in.ok()) return Unreadable();
  return changes;
}

Result<std::unique_ptr<storage::KeyValueStore>> OpenStickyCheckpoint(const storage::Path& folder) {
  return storage::KeyValueStore::Open(folder / "checkpoint", [](auto, auto) { return false; });
}

Result<storage::Sequence> ReadStickyPosition(const storage::KeyValueStore& checkpoint, storage::Sequence log_end) {
  Result<storage::Sequence> position = 0;
  MANX_TRY(checkpoint.Get(std::array{kPositionKey}, [&](std::size_t, std::string_view value) {
    ByteReader in(value);
    position = in.Fixed<char>() == kVersion ? Result<storage::Sequence>(in.Varint()) : Unreadable();
  }));
  if (position && *position > log_end)
    return Fail(ErrorCode::kCorrupt, "the log is shorter than its checkpoint; restore the folder from a backup");
  return position;
}

Status PutStickyPosition(storage::SortedBatch& batch, storage::Sequence position) {
  Buffer value;
  value.Append(kVersion);
  PutVarint(value, position);
  return batch.Put(kPositionKey, value.view());
}

Status ScanStickyFolder(storage::FileSystem& files, const storage::Path& folder,
                        const std::function<Status(StickyChange)>& visit) {
  MANX_ASSIGN(const auto log, storage::Log::Open(files, folder, {}));
  MANX_ASSIGN(const auto checkpoint, OpenStickyCheckpoint(folder));
  MANX_ASSIGN(const storage::Sequence position, ReadStickyPosition(*checkpoint, log->end()));
  MANX_ASSIGN(Tails tails, ReadTails(storage::LogReader(files, folder, position), log->end()));
  MANX_TRY(checkpoint->Scan(kStickyUnitPrefix, [&](std::string_view key, std::string_view value) -> Result<bool> {
    ByteReader in(value);
    StickyChange saved{std::string(key.substr(kStickyUnitPrefix.size())), ReadDocument(in)};
    const auto tail = tails.find(saved.unit);
    if (tail == tails.end()) {
      MANX_TRY(visit(std::move(saved)));
    } else if (!tail->second.was_forgotten) {
      tail->second.assignments = Overlay(std::move(saved.assignments), tail->second.assignments);
    }
    return true;
  }));
  for (auto& [unit, tail] : tails) {
    if (!tail.assignments.empty()) MANX_TRY(visit({unit, std::move(tail.assignments)}));
  }
  return {};
}

}  // namespace manx::experiments
