#include "media/files/layout.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/logging.h"
#include "media/common/crypto.h"
#include "media/common/names.h"

namespace manx::media {

std::string KeyOfAssembly(std::string_view id) { return DeriveToken(id); }

std::string StoredToken(std::string_view token, std::string_view account) {
  const std::string start(token.substr(0, kTokenBytes));
  return start + DeriveToken(start + std::string(account)).substr(0, kStoredTokenBytes - kTokenBytes);
}

std::string TempPath(std::string_view key) { return fmt::format("/media/files/{}/", key); }

std::string TempUrl(std::string_view origin, std::string_view key, const File& file) {
  return fmt::format("{}{}{}/{}", origin, TempPath(key), file.blob.substr(0, kTokenBytes), UrlName(file.name));
}

std::string StoredUrl(std::string_view origin, std::string_view token, const File& file) {
  return fmt::format("{}/media/stored/{}/{}", origin, token, UrlName(file.name));
}

std::string TusUrl(std::string_view origin, std::string_view key, std::string_view upload_id) {
  return fmt::format("{}/media/resumable/files/{}/{}", origin, key, upload_id);
}

Status LinkFile(const Path& from, const Path& to) {
  int error = link(from.c_str(), to.c_str()) == 0 || errno == EEXIST ? 0 : errno;
  if (error == 0) {
    const int folder = open(to.parent_path().c_str(), O_RDONLY | O_CLOEXEC);
    if (folder < 0 || fsync(folder) != 0) error = errno;
    if (folder >= 0) close(folder);
  }
  if (error == 0) return {};
  const ErrorCode code = error == ENOENT   ? ErrorCode::kNotFound
                         : error == ENOSPC ? ErrorCode::kNoSpace
                                           : ErrorCode::kIo;
  return Fail(code, "cannot link the file: {}", std::generic_category().message(error));
}

void Discard(const Path& path) {
  std::error_code error;
  std::filesystem::remove_all(path, error);
  if (error) LogWarning("cannot remove {}: {}", path.string(), error.message());
}

}  // namespace manx::media
