#pragma once

#include <string>
#include <vector>

#include "media/common/json.h"
#include "storage/file_system.h"

namespace manx::media {

// Encrypts what may hold secrets before it goes to disk, with AES-256-GCM. After Open(), safe to call from any thread.
class Vault {
 public:
  // Seals with `configured_key`, or without one with the key in `key_file`, which it makes. It unseals with either.
  Status Open(storage::FileSystem& files, const storage::Path& key_file, const std::string& configured_key);

  // Gives text.
  [[nodiscard]] std::string Seal(const Json& value) const;
  [[nodiscard]] Result<Json> Unseal(std::string_view sealed) const;

 private:
  std::vector<std::string> keys_;
};

}  // namespace manx::media
