#include "app/unread_data.h"

#include <algorithm>
#include <initializer_list>
#include <system_error>

#include "base/logging.h"

namespace manx::app {
namespace {

bool HoldsBytes(const std::filesystem::path& folder) {
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    if (entry->is_regular_file(error) && entry->file_size(error) > 0) return true;
  }
  return false;
}

}  // namespace

void WarnOfUnreadData(const cluster::Config& cluster, const std::filesystem::path& data) {
  const auto warn = [&](std::string_view what, std::initializer_list<const char*> folders) {
    if (std::ranges::none_of(folders, [&](const char* folder) { return HoldsBytes(data / folder); })) return;
    LogWarning(
        "the data folder holds an embedded server's {}, which a cluster does not read; `manx migrate` copies them",
        what);
  };
  if (cluster.cql) warn("events", {"streams"});
  if (cluster.postgres) {
    warn("grants", {"access"});
    warn("flags", {"experiments/flags"});
  }
  if (cluster.has_opensearch) warn("indexes", {"search/indexes"});
  if (cluster.has_s3)
    warn("files and templates", {"media/ended", "media/stored", "media/templates", "media/credentials"});
}

}  // namespace manx::app
