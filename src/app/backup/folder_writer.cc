#include "app/backup/folder_writer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "base/text.h"
#include "storage/system_calls.h"

namespace manx::app {
namespace {

Failure CannotWrite(const storage::Path& path, int number = errno) {
  return storage::SystemError("write", path, number);
}

Status MakeFolders(const storage::Path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  return error ? CannotWrite(folder, error.value()) : Status();
}

// A file system's own root has lost+found.
Result<std::vector<std::string>> ContentOf(const storage::Path& folder) {
  MANX_ASSIGN(auto names, storage::MachineFiles().List(folder));
  std::erase(names, "lost+found");
  return names;
}

}  // namespace

Status FolderWriter::BeginFile(const std::string& name) {
  if (!IsPlainName(name)) return InvalidArgument("a backup cannot hold a file named {}", Quote(name));
  path_ = folder_ / name;
  MANX_TRY(MakeFolders(path_.parent_path()));
  file_.open(path_, std::ios::binary);
  return file_ ? Status() : CannotWrite(path_);
}

Status FolderWriter::Append(std::string_view bytes) {
  hash_.Add(bytes);
  bytes_ += bytes.size();
  return (file_ << bytes) ? Status() : CannotWrite(path_);
}

Result<std::string> FolderWriter::EndFile() {
  file_.close();
  if (!file_) return CannotWrite(path_);
  return std::exchange(hash_, NewSum()).Hex();
}

Status FolderWriter::GiveToOwner() const {
  struct stat status{};
  if (geteuid() != 0 || stat(folder_.c_str(), &status) != 0 || status.st_uid == 0) return {};
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(folder_, error), end; entry != end; entry.increment(error)) {
    if (lchown(entry->path().c_str(), status.st_uid, status.st_gid) != 0) return CannotWrite(entry->path());
  }
  return error ? CannotWrite(folder_, error.value()) : Status();
}

Status FolderWriter::Sync() const {
  const int descriptor = open(folder_.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return CannotWrite(folder_);
  const int number = syncfs(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  return number == 0 ? Status() : CannotWrite(folder_, number);
}

Status MakePrivateFolder(const storage::Path& folder) {
  MANX_TRY(MakeFolders(folder));
  std::error_code has_no_modes;
  std::filesystem::permissions(folder, std::filesystem::perms::owner_all, has_no_modes);
  return {};
}

Status FillEmptyFolder(const storage::Path& folder, const std::function<Status()>& fill) {
  std::error_code ignored;
  const bool existed = std::filesystem::exists(folder, ignored);
  if (!existed) MANX_TRY(MakePrivateFolder(folder));
  MANX_ASSIGN(const auto names, ContentOf(folder));
  if (!names.empty()) return Fail(ErrorCode::kConflict, "{} is not empty; name a new folder", folder.string());
  Status filled = fill();
  if (filled) return filled;
  for (const std::string& name : ContentOf(folder).value_or(std::vector<std::string>()))
    std::filesystem::remove_all(folder / name, ignored);
  if (!existed) std::filesystem::remove(folder, ignored);
  return filled;
}

}  // namespace manx::app
