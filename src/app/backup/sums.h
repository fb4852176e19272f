// A backup's list of files: SHA256SUMS, as sha256sum prints and checks it.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "net/digest.h"
#include "storage/file_system.h"

namespace manx::app {

inline constexpr const char* kSumsName = "SHA256SUMS";
inline constexpr const char* kBackupDataName = "data";
inline constexpr std::size_t kSumHexBytes = 64;

inline net::Digest NewSum() { return net::Digest("sha256"); }

// In hex, by a file's path within the data folder.
using Sums = std::map<std::string, std::string>;

// Whether `name` stays within a folder, and fits on a line of the list.
bool IsPlainName(std::string_view name);

Status WriteSums(const storage::Path& backup, const Sums& sums);
Result<Sums> ReadSums(const storage::Path& backup);

}  // namespace manx::app
