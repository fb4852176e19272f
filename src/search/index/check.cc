#include "search/index/check.h"

#include "search/index/local_catalog.h"
#include "search/index/stored_forms.h"
#include "search/segment/verify.h"
#include "storage/checked_file.h"
#include "storage/log_scan.h"

namespace manx::search {
namespace {

Status CheckSegment(const storage::Path& path) {
  MANX_ASSIGN(const auto file, storage::MapMachineFile(path));
  MANX_TRY(VerifyChecksum(*file, path.string()));
  return VerifyStructure(file->bytes(), path.string());
}

void CheckIndex(storage::FileSystem& files, const storage::Path& folder, std::vector<Error>& errors) {
  const storage::Path commit = folder / "commit";
  const auto point = storage::ReadChecked(files, commit).and_then(CommitPoint::Decode);
  if (!point) return errors.push_back(point.error());
  for (const auto& [number, live] : point->segments) {
    const Status sound = CheckSegment(SegmentFileIn(folder, number));
    if (!sound) errors.push_back(sound.error());
  }
  const Status spans = storage::CheckLogSpans(files, folder / "log", point->log_position, point->log_position, commit);
  if (!spans) errors.push_back(spans.error());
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
