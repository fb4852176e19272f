#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "media/store/vault.h"

namespace manx::media {

// Templates or credentials: JSON objects that each have an "id", an "account" and a "name", held in memory and in
// encrypted files. An account sees only its own. Safe to call from any thread; changes wait for the disk.
class Shelf {
 public:
  static constexpr std::size_t kEntriesMax = 10'000;
  static constexpr std::size_t kEntryBytesMax = 256 << 10;

  Shelf(storage::FileSystem& files, storage::Path folder, const Vault& vault)
      : files_(files), folder_(std::move(folder)), vault_(vault) {}

  Status Open();

  // Null when there is none.
  [[nodiscard]] Json Find(const std::string& account, const std::string& id_or_name) const;
  // Without their "content".
  [[nodiscard]] std::vector<Json> List(const std::string& account) const;

  // Fails with kConflict when another entry of the account has the name.
  Status Put(const Json& entry);
  Status Remove(const std::string& id);

 private:
  storage::FileSystem& files_;
  const storage::Path folder_;
  const Vault& vault_;
  std::mutex changing_;
  mutable std::mutex mutex_;
  std::map<std::string, Json> entries_;
};

}  // namespace manx::media
