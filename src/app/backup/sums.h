// A backup's list of files: SHA256SUMS, as sha256sum prints and checks it.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "storage/file_system.h"

struct evp_md_ctx_st;

namespace manx::app {

inline constexpr const char* kSumsName = "SHA256SUMS";
inline constexpr const char* kBackupDataName = "data";

class Sha256 {
 public:
  static constexpr std::size_t kHexBytes = 64;

  Sha256();
  void Add(std::string_view bytes);
  // Then it starts afresh.
  std::string TakeHex();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

// In hex, by a file's path within the data folder.
using Sums = std::map<std::string, std::string>;

// Whether `name` stays within a folder, and fits on a line of the list.
bool IsPlainName(std::string_view name);

Status WriteSums(const storage::Path& backup, const Sums& sums);
Result<Sums> ReadSums(const storage::Path& backup);

Status ForEachPiece(const storage::Path& file, const std::function<Status(std::string_view piece)>& visit);

}  // namespace manx::app
