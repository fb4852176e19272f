#include "storage/snapshot.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "storage/stillness.h"
#include "storage/system_calls.h"

namespace manx::storage {
namespace {

constexpr const char* kLinksName = "backup-links";

// Media removes files without waiting for a Stillness. It has stopped relying on them by then.
Status UnlessGone(std::string_view action, const Path& path) {
  const int number = errno;
  if (number == ENOENT) return {};
  Failure failure = SystemError(action, path, number);
  if (number == EXDEV) failure.value().message += "; a backup needs the data folder on one file system";
  return failure;
}

bool IsLog(const Snapshot::Entry& entry) { return entry.name.ends_with(".log"); }

Status Measure(Snapshot::Entry& entry) {
  struct stat status{};
  if (stat(entry.link.c_str(), &status) != 0) return UnlessGone("examine", entry.link);
  entry.size = static_cast<std::uint64_t>(status.st_size);
  return {};
}

}  // namespace

Snapshot::Snapshot(Path data) : data_(std::move(data)) {}

Snapshot::~Snapshot() { Clear(data_); }  // NOLINT(bugprone-exception-escape): only when memory has run out.

void Snapshot::Clear(const Path& data) {
  std::error_code next_time;
  std::filesystem::remove_all(data / kLinksName, next_time);
}

Result<std::unique_ptr<Snapshot>> Snapshot::Take(const Path& data) {
  Clear(data);
  std::unique_ptr<Snapshot> snapshot(new Snapshot(data));
  MANX_TRY(MachineFiles().CreateFolder(data / kLinksName));
  // Links are slow to make, so the first round makes nearly all of them while writes go on.
  MANX_TRY(snapshot->Add(data, "", nullptr));
  snapshot->entries_.clear();
  {
    const Stillness stillness;
    MANX_TRY(snapshot->Add(data, "", &stillness));
  }
  for (Entry& entry : snapshot->entries_) {
    if (!IsLog(entry)) MANX_TRY(Measure(entry));
  }
  return snapshot;
}

Path Snapshot::NewName() { return data_ / kLinksName / std::to_string(name_count_++); }

Status Snapshot::Add(const Path& folder, const std::string& prefix, const Stillness* stillness) {
  if (const auto* copy = stillness != nullptr ? stillness->CopyOf(folder) : nullptr) {
    const Path copied = NewName();
    MANX_TRY((*copy)(copied));
    return Add(copied, prefix, nullptr);
  }
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing) return UnlessGone("list", folder);
  while (true) {
    errno = 0;
    const dirent* found = readdir(listing.get());  // NOLINT(concurrency-mt-unsafe): the listing is this thread's own.
    if (found == nullptr) return errno == 0 ? Status() : UnlessGone("list", folder);
    const std::string name = found->d_name;
    const bool is_no_data = prefix.empty() && (name == kLinksName || name == "LOCK" || name == "lost+found");
    if (name == "." || name == ".." || is_no_data) continue;
    const Path path = folder / name;
    std::error_code gone;
    if (found->d_type == DT_REG || std::filesystem::is_regular_file(path, gone)) {
      MANX_TRY(AddFile(path, prefix + name, found->d_ino));
    } else if (found->d_type == DT_DIR || std::filesystem::is_directory(path, gone)) {
      MANX_TRY(Add(path, prefix + name + '/', stillness));
    }
  }
}

Status Snapshot::AddFile(const Path& file, std::string name, std::uint64_t inode) {
  Entry entry{std::move(name)};
  if (const auto known = links_.find(inode); known != links_.end()) {
    entry.link = known->second;
  } else {
    entry.link = NewName();
    struct stat status{};
    // The name may have passed to another file since it was listed, so the link is asked for the inode.
    if (linkat(AT_FDCWD, file.c_str(), AT_FDCWD, entry.link.c_str(), AT_SYMLINK_FOLLOW) != 0 ||
        stat(entry.link.c_str(), &status) != 0)
      return UnlessGone("link", file);
    links_.emplace(status.st_ino, entry.link);
  }
  if (IsLog(entry)) MANX_TRY(Measure(entry));
  entries_.push_back(std::move(entry));
  return {};
}

}  // namespace manx::storage
