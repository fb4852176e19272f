#include "search/index/check.h"

#include "search/index/stored_forms.h"
#include "search/segment/segment.h"
#include "storage/checked_file.h"

namespace manx::search {

std::vector<Error> CheckIndexFiles(storage::FileSystem& files, const storage::Path& folder) {
  const auto bytes = storage::ReadChecked(files, folder / "commit");
  // The index was being made, or removed.
  if (!bytes && bytes.error().code == ErrorCode::kNotFound) return {};
  const auto point = bytes.and_then(CommitPoint::Decode);
  if (!point) return {point.error()};
  std::vector<Error> errors;
  for (const auto& [number, live] : point->segments) {
    const auto segment = Segment::Open(folder / fmt::format("{:010}.segment", number), storage::MapMachineFile);
    if (!segment) errors.push_back(segment.error());
  }
  return errors;
}

}  // namespace manx::search
