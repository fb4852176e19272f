#include "media/files/layout.h"

#include "base/logging.h"
#include "media/common/crypto.h"
#include "media/common/names.h"

namespace manx::media {

std::string KeyOfAssembly(std::string_view id) { return DeriveToken(id); }

std::string StoredToken(std::string_view token, std::string_view account) {
  const std::string start(token.substr(0, kTokenBytes));
  return start + DeriveToken(start + std::string(account)).substr(0, kStoredTokenBytes - kTokenBytes);
}

std::vector<std::string> StoredNames(const File& file) {
  std::vector<std::string> names;
  for (const Json& place : file.places) {
    if (const std::string token = TextOf(place, "token"); !token.empty())
      names.push_back(token + file.blob.substr(kTokenBytes));
  }
  return names;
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

void Discard(const Path& path) {
  std::error_code error;
  std::filesystem::remove_all(path, error);
  if (error) LogWarning("cannot remove {}: {}", path.string(), error.message());
}

void DiscardAtOnce(storage::FileSystem& files, const Path& folder) {
  if (std::error_code unknown; !std::filesystem::exists(folder, unknown)) return;
  const Path doomed = folder.string().append(kDoomedEnding);
  // Without a new name it goes piece by piece, which is better than not at all.
  if (!files.Rename(folder, doomed)) Discard(folder);
  Discard(doomed);
}

}  // namespace manx::media
