// The one file that lists the embedded indexes and their aliases. Safe to call from any thread.
#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "search/index/catalog.h"
#include "storage/file_system.h"

namespace manx::search {

class CatalogFile {
 public:
  static constexpr std::size_t kUuidDigits = 24;

  struct Stored {
    bool has_file = false;
    Directory directory;  // Without its indexes.
    std::vector<IndexIdentity> identities;
    std::set<std::string> orphans;  // The folders of indexes that were being made, or removed.
  };

  CatalogFile(storage::FileSystem& files, storage::Path folder) : files_(files), folder_(std::move(folder)) {}

  [[nodiscard]] Result<Stored> Read() const;

  // After a failure the next start may find either directory, until Settle() or another Replace() succeeds.
  Status Replace(const Directory& before, const Directory& next);

  // Undoes a failed Replace(). Nothing that depends on the directory may be acknowledged while this fails.
  Status Settle();

 private:
  Status Write(const Buffer& content);

  storage::FileSystem& files_;
  const storage::Path folder_;
  std::mutex mutex_;
  std::atomic<bool> is_in_doubt_ = false;
  Buffer meant_;  // While in doubt, what the file should hold.
};

}  // namespace manx::search
