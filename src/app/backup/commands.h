// manx backup, restore and verify.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/result.h"

namespace manx::app {

struct BackupOptions {
  std::filesystem::path to;
  std::string url = "http://127.0.0.1:7700";
  std::string key;
  std::optional<std::filesystem::path> data;  // A stopped server's, in place of `url`.
};

// Each prints what it did. The first two need a folder that is new or empty, and leave it so when they fail; but a
// whole backup of damaged data stays.
Status Backup(const BackupOptions& options);
Status Restore(const std::filesystem::path& backup, const std::filesystem::path& data);
// `folder` is a backup, or a data folder that no server has.
Status Verify(const std::filesystem::path& folder);

}  // namespace manx::app
