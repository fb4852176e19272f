#pragma once

#include <memory>

#include "storage/file_system.h"

namespace manx::storage {

// The version of everything that a data folder holds; docs/storage.md describes it.
inline constexpr int kFormatVersion = 1;

// Fails unless `folder` is a data folder whose format this program reads. It changes nothing.
Status CheckDataFolder(FileSystem& files, const Path& folder);

// Makes `folder` a data folder, or checks the format of one, and locks it against other processes for as long as the
// returned file lives. A folder of a newer format is refused untouched.
Result<std::unique_ptr<File>> ClaimDataFolder(FileSystem& files, const Path& folder);

// A process that was killed may have made, renamed or removed a file without syncing its folder. A server calls this
// before it builds on what it finds, which a power cut could otherwise still take back.
Status SyncNames(const Path& folder);

}  // namespace manx::storage
