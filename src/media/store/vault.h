#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "media/common/json.h"
#include "storage/file_system.h"

namespace manx::media {

// Encrypts what may hold secrets before it is stored, with AES-256-GCM. After Open(), safe to call from any thread but
// an event loop.
class Vault {
 public:
  static constexpr std::size_t kKeyBytes = 32;
  // The first seals, and each unseals.
  using Keys = std::vector<std::string>;

  static std::string KeyOf(const std::string& configured_key);

  // Seals with `configured_key`, or without one with the key in `key_file`, which it makes. It unseals with either.
  Status Open(storage::FileSystem& files, const storage::Path& key_file, const std::string& configured_key);
  void Open(Keys keys) { keys_ = std::move(keys); }
  // For keys that lie on other machines. Each use calls `fetch` until that has given some.
  void OpenLater(std::function<Result<Keys>()> fetch) { fetch_ = std::move(fetch); }
  [[nodiscard]] Result<Keys> keys() const;

  // Gives text.
  [[nodiscard]] Result<std::string> Seal(const Json& value) const;
  [[nodiscard]] Result<Json> Unseal(std::string_view sealed) const;

 private:
  std::function<Result<Keys>()> fetch_;
  mutable std::mutex mutex_;
  mutable Keys keys_;
};

}  // namespace manx::media
