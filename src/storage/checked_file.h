// Small files that are replaced whole, and carry a checksum.
#pragma once

#include <string>
#include <string_view>

#include "storage/file_system.h"

namespace manx::storage {

// What such a file holds.
Buffer WithChecksum(std::string_view content);

Failure DamagedFile(const Path& file);

Status WriteChecked(FileSystem& files, const Path& file, std::string_view content);

// kNotFound when there is no such file, and kCorrupt when it is damaged.
Result<std::string> ReadChecked(FileSystem& files, const Path& file);

}  // namespace manx::storage
