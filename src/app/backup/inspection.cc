#include "app/backup/inspection.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <span>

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
constexpr std::array kMediaFiles{"media/temp/*/*", "media/stored/*"};
constexpr std::array kKeyValueStores{"checkpoints", "experiments/sticky/checkpoint"};

bool IsAmong(std::span<const char* const> patterns, const storage::Path& name) {
  return std::ranges::any_of(
      patterns, [&](const char* pattern) { return fnmatch(pattern, name.c_str(), FNM_PATHNAME | FNM_PERIOD) == 0; });
}

void Inspect(const storage::Path& data, const storage::Path& folder, Inspection& inspection) {
  storage::FileSystem& files = storage::MachineFiles();
  const auto note = [&](const auto& outcome) {
    if (!outcome) inspection.damage.push_back(outcome.error().message);
  };
  const auto names = files.List(data / folder);
  if (!names) return note(names);
  const auto note_all = [&](const std::vector<Error>& errors) {
    for (const Error& error : errors) inspection.damage.push_back(error.message);
  };
  if (folder == "search") note_all(search::CheckFiles(files, data / folder));
  if (!IsAmong(kKeyValueStores, folder)) {
    note_all(storage::CheckLog(files, data / folder));
  } else if (std::ranges::any_of(*names,
                                 [](const auto& name) { return name == "CURRENT" || name.ends_with(".sst"); })) {
    note(storage::CheckKeyValueStore(data / folder));  // With neither, a crash cut its making short.
  }
  for (const std::string& leaf : *names) {
    const storage::Path name = folder / leaf;
    if (name == "LOCK" || name == "lost+found") continue;
    if (std::error_code unknown; std::filesystem::is_directory(data / name, unknown)) {
      Inspect(data, name, inspection);
      continue;
    }
    ++inspection.files;
    inspection.media_files += IsAmong(kMediaFiles, name) ? 1 : 0;
    if (IsAmong(kCheckedFiles, name) && !leaf.ends_with(".new")) note(storage::ReadChecked(files, data / name));
  }
}

}  // namespace

Inspection InspectDataFolder(const storage::Path& data) {
  Inspection inspection;
  Inspect(data, {}, inspection);
  return inspection;
}

}  // namespace manx::app
