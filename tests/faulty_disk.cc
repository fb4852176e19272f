// A disk that fails on demand, preloaded into the server. It lies under libc's calls, so RocksDB meets it too.
//
// MANX_FAULTY_DISK names a folder, which faulty_disk.py shares:
//   data/      the data folder; no other file is touched
//   control    a Control
//   pins/N     a hard link to inode N, so that a power cut can bring back a file that was removed
//   synced/N   what a power cut leaves of inode N
//   folders/P  what it leaves of the folder P (with % for /): a line "N NAME" for each entry, with 0 for a folder
// A sync updates the last three, in place of reaching the real disk.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>
#include <string>

namespace {

namespace fs = std::filesystem;

enum class Fault : int { kNone, kOnce, kBroken, kFull, kCrash };

struct Control {
  std::atomic<Fault> fault;
  std::atomic<int> calls_left;   // The call that takes it to 0 is the first to meet the fault.
  std::array<char, 504> struck;  // That call, in words.
  std::array<char, 128> aim;     // Only calls whose words start with these count towards it.
};

enum class Need { kNothing, kRoom };

// As in Linux, a sync that fails loses what it was to write: reads still see it, and no later sync writes it.
constexpr char kClean = 0;
constexpr char kDirty = 1;
constexpr char kLost = 2;

class Disk {
 public:
  explicit Disk(const fs::path& folder) : folder_(folder), data_(folder / "data") {
    const auto file = syscall(SYS_openat, AT_FDCWD, (folder / "control").c_str(), O_RDWR | O_CLOEXEC);
    void* shared = mmap(nullptr, sizeof(Control), PROT_READ | PROT_WRITE, MAP_SHARED, static_cast<int>(file), 0);
    if (shared == MAP_FAILED) std::abort();
    control_ = static_cast<Control*>(shared);
  }

  [[nodiscard]] bool Holds(const std::string& path) const { return path.starts_with(data_); }

  // The errno that this call must fail with, or 0.
  int Strike(const char* call, const std::string& path, Need need) {
    const Fault fault = control_->fault;
    if (fault == Fault::kNone || (fault == Fault::kFull && need == Need::kNothing)) return 0;
    const int error = fault == Fault::kFull ? ENOSPC : EIO;
    if (control_->calls_left == 0) return fault == Fault::kOnce ? 0 : error;
    const std::string words = call + (" " + path.substr(data_.size()));
    if (!words.starts_with(control_->aim.data())) return 0;
    if (control_->calls_left == 1) {
      control_->struck = {};
      words.copy(control_->struck.data(), control_->struck.size());
    }
    if (--control_->calls_left > 0) return 0;
    if (fault == Fault::kCrash) kill(getpid(), SIGKILL);
    return error;
  }

  void Wrote(int file, std::size_t offset, std::size_t count) {
    std::string& states = states_[Pin(NameOf(file))];
    states.resize(std::max(states.size(), offset + count), kClean);
    states.replace(offset, count, count, kDirty);
  }

  void Sync(int file, const std::string& path, bool failed) {
    if (fs::is_directory(path)) {
      if (!failed) SyncFolder(path);
      return;
    }
    const std::string inode = Pin(NameOf(file));
    std::string& states = states_[inode];
    std::ranges::replace(states, kDirty, failed ? kLost : kClean);
    if (failed) return;
    std::string content = (std::ostringstream() << std::ifstream(NameOf(file)).rdbuf()).str();
    states.resize(content.size(), kClean);
    for (std::size_t i = 0; i < content.size(); ++i) {
      if (states[i] == kLost) content[i] = '\0';
    }
    Save(folder_ / "synced" / inode, content);
  }

  void ForgetFolder(const std::string& path) { fs::remove(ListingOf(path)); }

  static std::string NameOf(int file) { return "/proc/self/fd/" + std::to_string(file); }

  std::mutex mutex;

 private:
  // The inode's number. It is empty for a file that has just been removed.
  std::string Pin(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return "";
    if (S_ISDIR(status.st_mode)) return "0";
    std::string inode = std::to_string(status.st_ino);
    const fs::path pin = folder_ / "pins" / inode;
    return linkat(AT_FDCWD, path.c_str(), AT_FDCWD, pin.c_str(), AT_SYMLINK_FOLLOW) == 0 || fs::exists(pin) ? inode
                                                                                                            : "";
  }

  void SyncFolder(const std::string& path) {
    std::string listing;
    std::error_code removed;
    for (const auto& entry : fs::directory_iterator(path, removed)) {
      const std::string inode = Pin(entry.path());
      if (!inode.empty()) listing += inode + " " + entry.path().filename().string() + "\n";
    }
    Save(ListingOf(path), listing);
  }

  [[nodiscard]] fs::path ListingOf(const std::string& path) const {
    std::string name = fs::path(path).lexically_relative(folder_);
    std::ranges::replace(name, '/', '%');
    return folder_ / "folders" / name;
  }

  void Save(const fs::path& file, const std::string& content) const {
    std::ofstream(folder_ / "draft") << content;
    std::error_code nameless;
    fs::rename(folder_ / "draft", file, nameless);
  }

  const fs::path folder_;
  const std::string data_;
  Control* control_;
  std::map<std::string, std::string> states_;  // By inode, for each byte.
};

// Null until the library is loaded. It is never destroyed, since other threads may write during exit().
Disk* const disk = new Disk(secure_getenv("MANX_FAULTY_DISK"));

// Set while the disk makes calls of its own.
[[gnu::tls_model("initial-exec")]] thread_local bool inside = false;

// Runs `handle(error)` if `path` is on the disk, and `plain` if not.
template <typename Plain, typename Handle>
long Intercept(const char* call, const std::string& path, Need need, const Plain& plain, const Handle& handle) {
  if (disk == nullptr || inside || !disk->Holds(path)) return plain();
  const std::lock_guard lock(disk->mutex);
  inside = true;
  const int error = disk->Strike(call, path, need);
  const long result = handle(error);
  inside = false;
  if (error == 0) return result;
  errno = error;
  return -1;
}

template <typename... Arguments>
int Call(const char* call, const std::string& path, Need need, long number, Arguments... arguments) {
  const auto plain = [&] { return syscall(number, arguments...); };
  return static_cast<int>(Intercept(call, path, need, plain, [&](int error) { return error == 0 ? plain() : -1; }));
}

std::string PathOf(int file) {
  std::error_code closed;
  return inside ? "" : fs::read_symlink(Disk::NameOf(file), closed);
}

// A write that fails writes half. An offset of -1 is the file's own.
ssize_t WriteAt(int file, const void* bytes, std::size_t count, off_t offset) {
  const auto put = [&] {
    return offset < 0 ? syscall(SYS_write, file, bytes, count) : syscall(SYS_pwrite64, file, bytes, count, offset);
  };
  return Intercept("write", PathOf(file), Need::kRoom, put, [&](int error) {
    if (error != 0) count /= 2;
    const long written = put();
    if (written > 0) disk->Wrote(file, offset < 0 ? lseek(file, 0, SEEK_CUR) - written : offset, written);
    return written;
  });
}

int SyncFile(int file) {
  const std::string path = PathOf(file);
  const auto plain = [&] { return syscall(SYS_fsync, file); };
  return static_cast<int>(Intercept("sync", path, Need::kNothing, plain, [&](int error) {
    disk->Sync(file, path, error != 0);
    return 0;
  }));
}

}  // namespace

// The labels give these libc's names, without a clash with its headers.
int Open(const char* path, int flags, mode_t mode) asm("open");
ssize_t Pread(int file, void* bytes, std::size_t count, off_t offset) asm("pread");
ssize_t Write(int file, const void* bytes, std::size_t count) asm("write");
ssize_t Pwrite(int file, const void* bytes, std::size_t count, off_t offset) asm("pwrite");
int Ftruncate(int file, off_t size) asm("ftruncate");
int Fsync(int file) asm("fsync");
int Fdatasync(int file) asm("fdatasync");
int Rename(const char* from, const char* to) asm("rename");
int Link(const char* from, const char* to) asm("link");
int Unlink(const char* path) asm("unlink");
int Mkdir(const char* path, mode_t mode) asm("mkdir");

int Open(const char* path, int flags, mode_t mode) {
  const Need need = (flags & O_CREAT) != 0 && access(path, F_OK) != 0 ? Need::kRoom : Need::kNothing;
  return Call("open", path, need, SYS_openat, AT_FDCWD, path, flags, mode);
}

ssize_t Pread(int file, void* bytes, std::size_t count, off_t offset) {
  return Call("read", PathOf(file), Need::kNothing, SYS_pread64, file, bytes, count, offset);
}

ssize_t Write(int file, const void* bytes, std::size_t count) { return WriteAt(file, bytes, count, -1); }
ssize_t Pwrite(int file, const void* bytes, std::size_t count, off_t offset) {
  return WriteAt(file, bytes, count, offset);
}
int Ftruncate(int file, off_t size) {
  return Call("truncate", PathOf(file), Need::kNothing, SYS_ftruncate, file, size);
}
int Fsync(int file) { return SyncFile(file); }
int Fdatasync(int file) { return SyncFile(file); }

int Rename(const char* from, const char* to) {
  return Call("rename", to, Need::kNothing, SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0);
}

int Link(const char* from, const char* to) {
  return Call("link", to, Need::kRoom, SYS_linkat, AT_FDCWD, from, AT_FDCWD, to, 0);
}

int Unlink(const char* path) { return Call("remove", path, Need::kNothing, SYS_unlinkat, AT_FDCWD, path, 0); }

int Mkdir(const char* path, mode_t mode) {
  const auto plain = [&] { return syscall(SYS_mkdirat, AT_FDCWD, path, mode); };
  if (access(path, F_OK) == 0) return static_cast<int>(plain());
  return static_cast<int>(Intercept("mkdir", path, Need::kRoom, plain, [&](int error) {
    if (error != 0) return -1L;
    disk->ForgetFolder(path);
    return plain();
  }));
}
