// Tells a log's whole frames from a torn write, and that from damage.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "storage/log_format.h"

namespace manx::storage {

struct WholeFrames {
  std::size_t bytes = 0;
  Sequence end = 0;
  bool sealed = true;
};

// The frames that `content`, the segment at `path`, starts with. It is kCorrupt when a later frame says that the record
// after them had reached the disk.
Result<WholeFrames> ScanSegment(const Path& path, std::string_view content, Sequence first);

// An error for each segment that is damaged, or is not followed by the next. It changes nothing.
std::vector<Error> CheckLog(FileSystem& files, const Path& folder);

// Fails, naming the segment that has gone, if the log starts after the record `first` or ends before `end`. `witness`
// names the file that shows them. Damage within the log is left to CheckLog().
Status CheckLogSpans(FileSystem& files, const Path& folder, Sequence first, Sequence end, const Path& witness);

}  // namespace manx::storage
