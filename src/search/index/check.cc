#include "search/index/check.h"

#include "search/index/local_catalog.h"
#include "search/index/stored_forms.h"
#include "search/segment/verify.h"
#include "storage/checked_file.h"

namespace manx::search {
namespace {

Status CheckSegment(const storage::Path& path) {
  MANX_ASSIGN(const auto file, storage::MapMachineFile(path));
  MANX_TRY(VerifyChecksum(*file, path.string()));
  return VerifyStructure(file->bytes(), path.string());
}

void CheckIndex(storage::FileSystem& files, const storage::Path& folder, std::vector<Error>& errors) {
  const auto point = storage::ReadChecked(files, folder / "commit").and_then(CommitPoint::Decode);
  if (!point) return errors.push_back(point.error());
  for (const auto& [number, live] : point->segments) {
    const Status sound = CheckSegment(folder / fmt::format("{:010}.segment", number));
    if (!sound) errors.push_back(sound.error());
  }
  const auto log = storage::ListSegments(files, folder / "log").value_or(std::vector<storage::Sequence>());
  if (log.empty() || log.front() > point->log_position)
    errors.push_back({ErrorCode::kCorrupt, fmt::format("a file of {} is missing", (folder / "log").string())});
}

}  // namespace

std::vector<Error> CheckFiles(storage::FileSystem& files, const storage::Path& folder) {
  const auto indexes = LocalCatalog::FoldersInUse(files, folder);
  if (!indexes) return {indexes.error()};
  std::vector<Error> errors;
  for (const storage::Path& index : *indexes) CheckIndex(files, index, errors);
  return errors;
}

}  // namespace manx::search
