#include "storage/data_folder.h"

#include <charconv>

#include "base/text.h"
#include "storage/system_calls.h"

namespace manx::storage {
namespace {

constexpr std::string_view kFormatPrefix = "manx data format ";

// False when the folder has no format yet.
Result<bool> CheckFormat(FileSystem& files, const Path& file) {
  const Result<Buffer> content = files.ReadWhole(file);
  if (!content) {
    if (content.error().code == ErrorCode::kNotFound) return false;
    return Failure(content.error());
  }
  const std::string_view text = Trim(content->view());
  int version = 0;
  if (text.starts_with(kFormatPrefix))
    std::from_chars(text.data() + kFormatPrefix.size(), text.data() + text.size(), version);
  if (version < 1) {
    return Fail(ErrorCode::kCorrupt, "{} names no format version: it says {}", file.string(), Quote(text));
  }
  if (version > kFormatVersion) {
    return Fail(ErrorCode::kConflict,
                "{} says format version {}, and this Manx reads up to version {}; use a newer Manx", file.string(),
                version, kFormatVersion);
  }
  return true;
}

}  // namespace

Status CheckDataFolder(FileSystem& files, const Path& folder) {
  MANX_ASSIGN(const bool has_format, CheckFormat(files, folder / "FORMAT"));
  return has_format ? Status()
                    : Fail(ErrorCode::kNotFound, "{} is not a data folder of Manx: it has no FORMAT", folder.string());
}

Result<std::unique_ptr<File>> ClaimDataFolder(FileSystem& files, const Path& folder) {
  MANX_TRY(files.CreateFolder(folder));
  MANX_ASSIGN(const bool has_format, CheckFormat(files, folder / "FORMAT"));
  MANX_ASSIGN(auto lock, files.Open(folder / "LOCK", Access::kWrite));
  if (const Status locked = lock->Lock(); !locked) {
    if (locked.error().code != ErrorCode::kConflict) return Failure(locked.error());
    return Fail(
        ErrorCode::kConflict,
        "the data folder {} is locked: another Manx has it in use; stop that one, or choose another with --data",
        folder.string());
  }
  if (!has_format) MANX_TRY(files.Replace(folder / "FORMAT", fmt::format("{}{}\n", kFormatPrefix, kFormatVersion)));
  return lock;
}

Status SyncNames(const Path& folder) {
  constexpr int kServiceDepthMax = 3;
  // Deeper down, media has a folder for each Assembly, and those may be very many.
  constexpr int kMediaDepthMax = 1;
  MANX_TRY(SyncFolder(folder));
  MANX_ASSIGN(const auto names, MachineFiles().List(folder));
  for (const std::string& name : names) {
    if (std::error_code unknown; std::filesystem::is_directory(folder / name, unknown))
      MANX_TRY(SyncFolders(folder / name, name == "media" ? kMediaDepthMax : kServiceDepthMax));
  }
  return {};
}

}  // namespace manx::storage
