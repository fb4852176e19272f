#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "media/store/vault.h"

namespace manx::media {

// Templates or credentials: JSON objects that each have an "id", an "account" and a "name", and are kept encrypted. An
// account sees only its own. Safe to call from any thread but an event loop.
class Shelf {
 public:
  static constexpr std::size_t kEntriesMax = 10'000;
  static constexpr std::size_t kEntryBytesMax = 256 << 10;

  virtual ~Shelf() = default;

  // Null when there is none.
  [[nodiscard]] virtual Result<Json> Find(const std::string& account, const std::string& id_or_name) const = 0;
  // Without their "content".
  [[nodiscard]] virtual Result<std::vector<Json>> List(const std::string& account) const = 0;

  // Fails with kConflict when another entry of the account has the name.
  virtual Status Put(const Json& entry) = 0;
  virtual Status Remove(const std::string& id) = 0;

 protected:
  // `others` counts every other entry, of all accounts.
  static Status CheckFit(const Json& entry, bool name_is_taken, std::size_t others);
};

// One in memory, with a file for each entry.
class LocalShelf final : public Shelf {
 public:
  LocalShelf(storage::FileSystem& files, storage::Path folder, const Vault& vault)
      : files_(files), folder_(std::move(folder)), vault_(vault) {}

  Status Open();

  [[nodiscard]] Result<Json> Find(const std::string& account, const std::string& id_or_name) const override;
  [[nodiscard]] Result<std::vector<Json>> List(const std::string& account) const override;
  Status Put(const Json& entry) override;
  Status Remove(const std::string& id) override;

 private:
  // Makes the file of `unsettled_` agree with memory again.
  Status Settle();

  storage::FileSystem& files_;
  const storage::Path folder_;
  const Vault& vault_;
  std::mutex changing_;
  std::string unsettled_;  // The id of a change that failed, and may have reached the disk all the same.
  mutable std::mutex mutex_;
  std::map<std::string, Json> entries_;
};

}  // namespace manx::media
