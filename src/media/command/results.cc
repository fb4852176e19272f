#include "media/command/results.h"

#include <algorithm>
#include <numeric>

#include "media/common/crypto.h"
#include "media/common/formats.h"
#include "media/common/names.h"
#include "media/steps/plan.h"
#include "media/store/status.h"

namespace manx::media {
namespace {

namespace fs = std::filesystem;

class Placer {
 public:
  explicit Placer(const RunOptions& options) : options_(options) {}

  fs::path PathOf(const Listing& result) {
    const File& file = result.file;
    const fs::path folder = options_.out / (result.step == kOriginal ? "original" : SegmentName(result.step));
    std::set<std::string>& taken = taken_[folder];
    if (file.mime == kPlaylistMime || file.blob.ends_with(".ts")) {
      // A playlist names its segments, so the two keep their names in a folder of their own.
      std::string& own = playlist_folders_[result.step + file.blob.substr(0, kTokenBytes)];
      if (own.empty()) own = TakeUniqueName(SegmentName(BaseNameOf(file.name)), taken);
      return folder / own / UrlName(file.name);
    }
    for (;;) {
      fs::path path = folder / TakeUniqueName(SegmentName(file.name), taken);
      std::error_code absent;
      if (!fs::exists(path, absent) || std::ranges::none_of(options_.files, [&](const fs::path& input) {
            return fs::equivalent(input, path, absent);
          }))
        return path;
    }
  }

 private:
  const RunOptions& options_;
  std::map<fs::path, std::set<std::string>> taken_;
  std::map<std::string, std::string> playlist_folders_;
};

void EraseOwnUrls(Json& file) {
  if (TextOf(file, "url").starts_with('/')) {
    for (const char* key : {"url", "ssl_url", "is_temp_url"}) file.erase(key);
  }
  file.erase("tus_upload_url");
}

}  // namespace

Result<Json> WriteResults(const Record& record, const fs::path& folder, const RunOptions& options) {
  const Json full = StatusOf(record, {});
  Json status;
  for (const char* key :
       {"ok", "error", "message", "step", "execution_duration", "fields", "warnings", "uploads", "results"}) {
    if (full.contains(key)) status[key] = full[key];
  }
  for (Json& upload : status["uploads"]) EraseOwnUrls(upload);
  Placer placer(options);
  std::map<std::string, std::size_t> counts;
  // Names that clash are numbered in the order of the inputs, whichever was done first.
  std::vector<std::size_t> order(record.results.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) {
    return std::ranges::find(record.uploads, record.results[i].file.original_id, &File::id);
  });
  std::vector<fs::path> paths(order.size());
  for (const std::size_t i : order) paths[i] = placer.PathOf(record.results[i]);
  for (const Listing& result : record.results) {
    const fs::path& path = paths[&result - record.results.data()];
    std::error_code error;
    fs::create_directories(path.parent_path(), error);
    if (!error) fs::copy_file(folder / result.file.blob, path, fs::copy_options::overwrite_existing, error);
    if (error) return Fail(ErrorCode::kIo, "cannot write {}: {}", path.string(), error.message());
    Json& entry = status["results"][result.step][counts[result.step]++];
    EraseOwnUrls(entry);
    entry["path"] = path.string();
  }
  return Result<Json>(tl::in_place, std::move(status));
}

}  // namespace manx::media
