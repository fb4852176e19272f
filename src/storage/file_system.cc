#include "storage/file_system.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "storage/stillness.h"
#include "storage/system_calls.h"

namespace manx::storage {
namespace {

class MachineFile final : public File {
 public:
  MachineFile(int descriptor, Path path) : descriptor_(descriptor), path_(std::move(path)) {}
  ~MachineFile() override { close(descriptor_); }

  Status Read(std::uint64_t offset, std::size_t count, Buffer& out) const override {
    while (count > 0) {
      char* start = out.Prepare(count);
      const ssize_t got = TEMP_FAILURE_RETRY(pread(descriptor_, start, count, static_cast<off_t>(offset)));
      if (got < 0) return SystemError("read", path_);
      if (got == 0) break;
      out.Commit(start + got);
      offset += static_cast<std::size_t>(got);
      count -= static_cast<std::size_t>(got);
    }
    return {};
  }

  [[nodiscard]] Result<std::uint64_t> Size() const override {
    struct stat status{};
    if (fstat(descriptor_, &status) != 0) return SystemError("examine", path_);
    return static_cast<std::uint64_t>(status.st_size);
  }

  Status Write(std::uint64_t offset, std::string_view bytes) override {
    const Changing changing;
    while (!bytes.empty()) {
      const ssize_t put =
          TEMP_FAILURE_RETRY(pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset)));
      if (put < 0) return SystemError("write", path_);
      offset += static_cast<std::size_t>(put);
      bytes.remove_prefix(static_cast<std::size_t>(put));
    }
    return {};
  }

  Status Truncate(std::uint64_t size) override {
    const Changing changing;
    if (TEMP_FAILURE_RETRY(ftruncate(descriptor_, static_cast<off_t>(size))) != 0) return SystemError("shorten", path_);
    return {};
  }

  Status Sync() override {
    if (TEMP_FAILURE_RETRY(fdatasync(descriptor_)) != 0) return SystemError("sync", path_);
    return {};
  }

  Status Lock() override {
    if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return {};
    if (errno == EWOULDBLOCK) return Fail(ErrorCode::kConflict, "{} is locked", path_.string());
    return SystemError("lock", path_);
  }

 private:
  const int descriptor_;
  const Path path_;
};

Status SyncParent(const Path& path) { return SyncFolder(path.has_parent_path() ? path.parent_path() : "."); }

class MachineFileSystem final : public FileSystem {
 public:
  Result<std::unique_ptr<File>> Open(const Path& path, Access access) override {
    const int flags = O_CLOEXEC | (access == Access::kWrite ? O_RDWR | O_CREAT : O_RDONLY);
    const int descriptor = TEMP_FAILURE_RETRY(open(path.c_str(), flags, 0666));
    if (descriptor < 0) return SystemError("open", path);
    auto file = std::make_unique<MachineFile>(descriptor, path);
    if (access == Access::kWrite) MANX_TRY(SyncParent(path));
    return file;
  }

  Status Remove(const Path& file) override {
    int number = 0;
    if (const Changing changing; unlink(file.c_str()) != 0) number = errno;
    // A file that is missing may have been removed by a call whose sync failed.
    if (number == 0 || number == ENOENT) MANX_TRY(SyncParent(file));
    if (number != 0) return SystemError("remove", file, number);
    return {};
  }

  Status Rename(const Path& from, const Path& to) override {
    if (const Changing changing; rename(from.c_str(), to.c_str()) != 0) return SystemError("rename", from);
    return SyncParent(to);
  }

  Status CreateFolder(const Path& folder) override {
    std::error_code error;
    if (std::filesystem::is_directory(folder, error)) return {};
    if (folder.has_parent_path() && folder.parent_path() != folder) MANX_TRY(CreateFolder(folder.parent_path()));
    if (!folder.has_filename()) return {};  // "data/" is its parent, "data".
    if (mkdir(folder.c_str(), 0777) != 0) return SystemError("create the folder", folder);
    Status synced = SyncParent(folder);
    // Left there, it would pass for one that is on disk.
    if (!synced) rmdir(folder.c_str());
    return synced;
  }

  Result<std::vector<std::string>> List(const Path& folder) override {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      names.push_back(entry->path().filename().string());
    }
    if (error) return SystemError("list", folder, error.value());
    std::ranges::sort(names);
    return names;
  }

  Result<std::uint64_t> FreeBytes(const Path& folder) override {
    struct statvfs status{};
    if (statvfs(folder.c_str(), &status) != 0) return SystemError("examine", folder);
    return std::uint64_t{status.f_bavail} * status.f_frsize;
  }
};

}  // namespace

Result<Buffer> FileSystem::ReadWhole(const Path& file) {
  MANX_ASSIGN(const auto opened, Open(file, Access::kRead));
  MANX_ASSIGN(const std::uint64_t size, opened->Size());
  Buffer content;
  MANX_TRY(opened->Read(0, size, content));
  return content;
}

Status FileSystem::Replace(const Path& file, std::string_view content) {
  const Path draft = file.string() + ".new";
  MANX_ASSIGN(const auto opened, Open(draft, Access::kWrite));
  MANX_TRY(opened->Truncate(0));
  MANX_TRY(opened->Write(0, content));
  MANX_TRY(opened->Sync());
  return Rename(draft, file);
}

FileSystem& MachineFiles() {
  static MachineFileSystem files;
  return files;
}

}  // namespace manx::storage
