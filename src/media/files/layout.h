// Where media keeps things in the data folder, and under which URLs. Every name on disk is a token of our own.
#pragma once

#include <string>
#include <vector>

#include "media/files/file.h"
#include "storage/file_system.h"

namespace manx::media {

using storage::Path;

// Files are named by a folder, which is an Assembly's key or this, and a token.
inline constexpr const char* kStoredFolder = "stored";

// An Assembly's id lets its holder cancel it, so folders and files' URLs use this in its place.
std::string KeyOfAssembly(std::string_view id);

struct Layout {
  [[nodiscard]] Path Temp() const { return root / "temp"; }
  [[nodiscard]] Path Stored() const { return root / kStoredFolder; }
  [[nodiscard]] Path Folder(const std::string& name) const { return name == kStoredFolder ? Stored() : Temp() / name; }
  [[nodiscard]] Path Ended() const { return root / "ended"; }
  [[nodiscard]] Path Journal(const std::string& key) const { return Temp() / key / "journal"; }

  Path root;
};

// A stored file's token ends with a mark of its account, so that no other account can delete it.
inline constexpr std::size_t kStoredTokenBytes = 40;
std::string StoredToken(std::string_view token, std::string_view account);
// The names that /file/store has given it among the stored files.
std::vector<std::string> StoredNames(const File& file);

// What the URLs of an Assembly's temporary files share.
std::string TempPath(std::string_view key);
// `origin` is the server's address as the client knows it.
std::string TempUrl(std::string_view origin, std::string_view key, const File& file);
std::string StoredUrl(std::string_view origin, std::string_view token, const File& file);
std::string TusUrl(std::string_view origin, std::string_view key, std::string_view upload_id);

// Removes a file or a folder, and logs a failure.
void Discard(const Path& path);
// The same for an Assembly's folder, of which no crash or snapshot then shows a part under its name.
void DiscardAtOnce(storage::FileSystem& files, const Path& folder);
// Of what a crash leaves of such a folder.
inline constexpr std::string_view kDoomedEnding = ".old";

}  // namespace manx::media
