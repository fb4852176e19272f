#include "experiments/exposures/migrate.h"

#include <tuple>

#include "experiments/exposures/exposure_rows.h"
#include "experiments/exposures/shared_log.h"

namespace manx::experiments {

Result<std::vector<storage::Copied>> MigrateExposures(const cluster::Topics& topics, storage::FileSystem& files,
                                                      const storage::Path& folder) {
  std::vector<storage::Copied> report;
  for (const auto& [name, schema, subfolder] : {std::tuple(kExposuresName, ExposureSchema(), kExposuresFolder),
                                                std::tuple(kTrackedName, TrackedSchema(), kTrackedFolder)}) {
    Metrics metrics;
    QueuedLog own(name, schema, ExposureConfig().queue_bytes_max, metrics);
    MANX_TRY(own.Open(files, folder / subfolder, 0));
    if (own.end() == 0) continue;
    MANX_ASSIGN(const auto shared, SharedLog::Start(topics, own, files, metrics));
    MANX_ASSIGN(report.emplace_back(), shared->AwaitAndCount(files));
  }
  return report;
}

}  // namespace manx::experiments
