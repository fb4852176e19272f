#include "app/backup/inspection.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "app/backup/gaps.h"
#include "media/store/check.h"
#include "search/index/check.h"
#include "storage/checked_file.h"
#include "storage/key_value_check.h"
#include "storage/log_scan.h"

namespace manx::app {
namespace {

// docs/storage.md has the layout.
constexpr std::array kCheckedFiles{"streams/*/history",         "streams/*/erasures/*",   "streams/*/topic-*",
                                   "experiments/*/dropped",     "experiments/*/kafka",    "experiments/*/cluster",
                                   "access/snapshot",           "search/indexes/*/usage", "media/key",
                                   "experiments/cluster-flags", "media/ended/*",          "media/templates/*",
                                   "media/credentials/*"};

bool IsCheckedFile(const storage::Path& name) {
  const auto fits = [&](const char* pattern) { return fnmatch(pattern, name.c_str(), FNM_PATHNAME | FNM_PERIOD) == 0; };
  return name.extension() != ".new" && std::ranges::any_of(kCheckedFiles, fits);
}

class Inspector {
 public:
  explicit Inspector(storage::Path data) : data_(std::move(data)) {}

  Inspection Run() && {
    Walk({});
    Note(FindGaps(data_, checkpoints_));
    Note(search::CheckFiles(files_, data_ / "search"));
    const media::CheckedFiles media = media::CheckFiles(files_, data_ / "media");
    Note(media.errors);
    inspection_.media_files_without_sums = media.without_sums;
    return std::move(inspection_);
  }

 private:
  void Walk(const storage::Path& folder) {
    const auto names = files_.List(data_ / folder);
    if (!names) return Note({names.error()});
    if (folder == "checkpoints") {
      checkpoints_.streams = CheckStore(folder, *names);
    } else if (folder == "experiments/sticky/checkpoint") {
      checkpoints_.sticky = CheckStore(folder, *names);
    } else {
      Note(storage::CheckLog(files_, data_ / folder));
    }
    for (const std::string& leaf : *names) {
      const storage::Path name = folder / leaf;
      if (name == "LOCK" || name == "lost+found") continue;
      if (std::error_code unknown; std::filesystem::is_directory(data_ / name, unknown)) {
        Walk(name);
        continue;
      }
      ++inspection_.files;
      if (!IsCheckedFile(name)) continue;
      if (const auto content = storage::ReadChecked(files_, data_ / name); !content) Note({content.error()});
    }
  }

  std::unique_ptr<const storage::KeyValueStore> CheckStore(const storage::Path& folder,
                                                           const std::vector<std::string>& names) {
    const auto shows_store = [](const std::string& name) {
      return name == "CURRENT" || name == "SEAL" || name.ends_with(".sst");
    };
    if (std::ranges::none_of(names, shows_store)) return nullptr;  // A crash cut its making short.
    auto store = storage::CheckKeyValueStore(data_ / folder);
    if (store) return std::move(*store);
    Note({store.error()});
    return nullptr;
  }

  void Note(const std::vector<Error>& errors) {
    for (const Error& error : errors) inspection_.damage.push_back(error.message);
  }

  storage::FileSystem& files_ = storage::MachineFiles();
  const storage::Path data_;
  Checkpoints checkpoints_;
  Inspection inspection_;
};

}  // namespace

Inspection InspectDataFolder(const storage::Path& data) { return Inspector(data).Run(); }

}  // namespace manx::app
