#include "app/migrate.h"

#include <algorithm>
#include <csignal>

#include "access/postgres/migrate.h"
#include "app/config.h"
#include "app/features_wiring.h"
#include "app/service_configs.h"
#include "base/json_writer.h"
#include "experiments/exposures/migrate.h"
#include "experiments/postgres/migrate.h"
#include "features/cluster/migrate/migrate.h"
#include "media/cluster/migrate.h"
#include "search/copy/migrate.h"
#include "storage/data_folder.h"

namespace manx::app {
namespace {

using Report = std::vector<storage::Copied>;

bool IsWhole(const storage::Copied& copied) { return copied.in_folder == copied.arrived; }

void PrintReport(const Report& report, bool as_json) {
  if (as_json) {
    Buffer text;
    JsonWriter json(text);
    json.BeginArray();
    for (const auto& [what, in_folder, arrived] : report) {
      json.BeginObject().Key("what").String(what).Key("in_folder").Int(static_cast<std::int64_t>(in_folder));
      json.Key("arrived").Int(static_cast<std::int64_t>(arrived)).EndObject();
    }
    json.EndArray();
    return fmt::print("{}\n", text.view());
  }
  fmt::print("{:>13} {:>13}\n", "in the folder", "arrived");
  for (const storage::Copied& copied : report)
    fmt::print("{:>13} {:>13}  {}{}\n", copied.in_folder, copied.arrived, copied.what,
               IsWhole(copied) ? "" : " (differs)");
}

Result<Report> CopyAll(const MigrateOptions& options, const Config& config, const ServiceConfigs& services,
                       storage::FileSystem& files) {
  Report report;
  const auto add = [&](std::string_view part, const Result<Report>& copied) -> Status {
    if (!copied) return Within(part, copied.error());
    report.insert(report.end(), copied->begin(), copied->end());
    return {};
  };
  const cluster::Config& cluster = config.cluster;
  if (cluster.has_s3 && !cluster.postgres)
    return InvalidArgument("media's Assemblies go to PostgreSQL, so cluster.s3 needs cluster.postgres too");
  Metrics metrics;
  const auto database = cluster.postgres ? std::make_unique<postgres::Database>(*cluster.postgres, metrics) : nullptr;
  // These two are copied last, and may refuse: they do so before anything is copied.
  Result<storage::PendingCopy> search;
  if (services.search.opensearch)
    search = search::copy::PrepareMigration(services.search, files, options.data, options.global_scoring);
  if (!search) return Within("search", search.error());
  Result<storage::PendingCopy> media;
  if (services.media.bucket) media = media::PrepareMigration(services.media, options.data / "media", files, *database);
  if (!media) return Within("media", media.error());

  if (database) {
    MANX_TRY(add("access", access::MigrateToPostgres(files, options.data, *database)));
    MANX_TRY(add("flags", experiments::MigrateToPostgres(files, options.data, *database)));
  }
  if (cluster.cql) {
    MANX_ASSIGN(const auto store, features::StoreConfig::Parse(config.root));
    MANX_TRY(add("features", features::Migrate(store, cluster, config.limits, files, options.data)));
    MANX_TRY(add("exposures", experiments::MigrateExposures(*cluster.kafka, files, options.data / "experiments")));
  }
  if (*search) MANX_TRY(add("search", (*search)()));
  if (*media) MANX_TRY(add("media", (*media)()));
  return report;
}

}  // namespace

Status Migrate(const MigrateOptions& options) {
  std::signal(SIGPIPE, SIG_IGN);
  MANX_ASSIGN(const Config config, LoadConfig(options.config));
  MANX_TRY(CheckFeatures(config.root));
  MANX_ASSIGN(const ServiceConfigs services, ServiceConfigs::Parse(config.root));
  if (!config.cluster.cql && !config.cluster.postgres && !config.cluster.has_opensearch && !config.cluster.has_s3) {
    return InvalidArgument(
        "{} names nowhere to copy to; set cluster.cql, cluster.postgres, cluster.opensearch or cluster.s3",
        options.config.string());
  }
  storage::FileSystem& files = storage::MachineFiles();
  MANX_TRY(storage::CheckDataFolder(files, options.data));
  MANX_ASSIGN(const auto lock, storage::ClaimDataFolder(files, options.data));

  MANX_ASSIGN(const Report report, CopyAll(options, config, services, files));
  PrintReport(report, options.json);
  const auto differing = std::ranges::find_if_not(report, IsWhole);
  if (differing == report.end()) return {};
  return Fail(ErrorCode::kConflict, "the folder has {} {}, and the cluster {}", differing->in_folder, differing->what,
              differing->arrived);
}

}  // namespace manx::app
