#pragma once

#include <cstdint>
#include <vector>

#include "storage/file_system.h"

namespace manx::media {

struct CheckedFiles {
  std::vector<Error> errors;
  std::uint64_t without_sums = 0;  // Of the finished files. A server serves these unchecked.
};

// For media's folder, while no server has it: an error for each upload, result and stored file that is damaged, or
// missing though a record, a journal or its sums show it. Damage to records and journals themselves is passed over.
CheckedFiles CheckFiles(storage::FileSystem& files, const storage::Path& folder);

}  // namespace manx::media
