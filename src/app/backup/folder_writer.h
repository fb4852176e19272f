#pragma once

#include <cstdint>
#include <fstream>
#include <string>
#include <string_view>

#include "app/backup/sums.h"
#include "storage/file_system.h"

namespace manx::app {

// Fills a folder with files, one after the other. It syncs once at the end, where the file layer would twice a file.
// Names come from outside, and are refused unless they are plain.
class FolderWriter {
 public:
  explicit FolderWriter(storage::Path folder) : folder_(std::move(folder)) {}

  Status BeginFile(const std::string& name);
  Status Append(std::string_view bytes);
  // Gives its SHA-256.
  Result<std::string> EndFile();
  // For root, who may be filling a service's folder: all in it passes to the folder's owner.
  Status GiveToOwner() const;
  Status Sync() const;

  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

 private:
  const storage::Path folder_;
  storage::Path path_;
  std::ofstream file_;
  net::Digest hash_ = NewSum();
  std::uint64_t bytes_ = 0;
};

// For its owner alone.
Status MakePrivateFolder(const storage::Path& folder);

// Runs `fill` on a folder that is empty, or on a new and private one. After a failure it is as it was.
Status FillEmptyFolder(const storage::Path& folder, const std::function<Status()>& fill);

}  // namespace manx::app
