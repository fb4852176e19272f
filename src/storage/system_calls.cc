#include "storage/system_calls.h"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>

namespace manx::storage {

Failure SystemError(std::string_view action, const Path& path, int number) {
  ErrorCode code = ErrorCode::kIo;
  if (number == ENOSPC || number == EDQUOT || number == EFBIG) code = ErrorCode::kNoSpace;
  if (number == ENOENT) code = ErrorCode::kNotFound;
  return Fail(code, "cannot {} {}: {}", action, path.string(), std::generic_category().message(number));
}

Status SyncFolder(const Path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return SystemError("open", folder);
  const int number = fsync(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  return number == 0 ? Status() : SystemError("sync", folder, number);
}

Status SyncFolders(const Path& folder, int depth) {
  if (access(folder.c_str(), R_OK | X_OK) != 0) return {};
  MANX_TRY(SyncFolder(folder));
  if (depth == 0) return {};
  std::error_code error;
  for (std::filesystem::directory_iterator each(folder, error), end; !error && each != end; each.increment(error)) {
    if (std::error_code unknown; each->is_directory(unknown)) MANX_TRY(SyncFolders(each->path(), depth - 1));
  }
  return error ? SystemError("list", folder, error.value()) : Status();
}

Status WriteAndSync(const Path& file, std::string_view content) {
  const int descriptor = TEMP_FAILURE_RETRY(open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (descriptor < 0) return SystemError("open", file);
  while (!content.empty()) {
    const ssize_t put = TEMP_FAILURE_RETRY(write(descriptor, content.data(), content.size()));
    if (put < 0) break;
    content.remove_prefix(static_cast<std::size_t>(put));
  }
  const int number = content.empty() && TEMP_FAILURE_RETRY(fdatasync(descriptor)) == 0 ? 0 : errno;
  close(descriptor);
  return number == 0 ? Status() : SystemError("write", file, number);
}

}  // namespace manx::storage
