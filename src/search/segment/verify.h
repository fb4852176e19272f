// Whether a file is a sound segment. A failure is kCorrupt, and says `name`.
#pragma once

#include <string_view>

#include "base/result.h"
#include "storage/mapped_file.h"

namespace manx::search {

// Checks the format's number too. This is all that opening a segment does: the decoders trust the bytes.
Status VerifyChecksum(const storage::MappedFile& file, std::string_view name);

// Proves, of any bytes, what the decoders take on trust: that every offset, count and ordinal stays within its part,
// and that what should be sorted is. It decodes everything but the sources, so it is too slow for a start.
// `file` must be aligned to 8 bytes.
Status VerifyStructure(std::string_view file, std::string_view name);

}  // namespace manx::search
