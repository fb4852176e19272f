// For code that works the machine's disk beside the file layer. None of it waits for a Stillness.
#pragma once

#include <cerrno>
#include <string_view>

#include "storage/file_system.h"

namespace manx::storage {

// "cannot ACTION PATH: REASON". A full disk is kNoSpace, and a missing file kNotFound.
Failure SystemError(std::string_view action, const Path& path, int number = errno);

Status SyncFolder(const Path& folder);

// Syncs `folder` and those in it, down to `depth` levels below. One that this user may not read is left out.
Status SyncFolders(const Path& folder, int depth);

// Makes or overwrites `file`. Its bytes are then on disk, but not yet its name.
Status WriteAndSync(const Path& file, std::string_view content);

}  // namespace manx::storage
