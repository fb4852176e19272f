#include "app/serve.h"

#include <sched.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <thread>

#include "access/api/routes.h"
#include "app/backup/route.h"
#include "app/clock_route.h"
#include "app/config.h"
#include "app/console.h"
#include "app/disk_watch.h"
#include "app/experiments_wiring.h"
#include "app/features_wiring.h"
#include "app/media_wiring.h"
#include "app/reloader.h"
#include "app/search_wiring.h"
#include "app/service_configs.h"
#include "app/signals.h"
#include "app/unread_data.h"
#include "base/disk_reserve.h"
#include "base/logging.h"
#include "base/threads.h"
#include "experiments/service.h"
#include "features/api/grpc_methods.h"
#include "feeds/api/routes.h"
#include "media/service.h"
#include "net/server.h"
#include "postgres/database.h"
#include "search/service.h"
#include "storage/data_folder.h"

namespace manx::app {
namespace {

constexpr std::size_t kWaitersPerCore = 8;

}  // namespace

std::size_t UsableCores() {
  cpu_set_t allowed;
  std::size_t cores = std::thread::hardware_concurrency();
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = static_cast<std::size_t>(CPU_COUNT(&allowed));
  // A container sees all the machine's cores, and learns its share here. No quota is spelled "max".
  std::size_t quota = 0;
  std::size_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) {
    cores = std::min(cores, (quota + period - 1) / period);
  }
  return std::max<std::size_t>(cores, 1);
}

Status Serve(const ServeOptions& options) {
  // A closed log pipe, or a file at its size limit, should fail one write and not the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  Signals signals;

  MANX_ASSIGN(const Config config, LoadConfig(options.config));
  MANX_TRY(options.roles.Check(config.cluster));
  if (config.telemetry.json_log) LogAsJson();
  if (options.realtime) MANX_TRY(MakeLoopsRealtime());
  // Before the data folder is made.
  MANX_TRY(net::Listener::Check(options.listen, !config.gate.has_keys()));
  if (options.grpc_listen) MANX_TRY(net::Listener::Check(*options.grpc_listen, !config.gate.has_keys()));
  Clock clock = options.now ? Clock(*options.now) : Clock();
  Metrics metrics;
  metrics.GetGauge("manx_build_info", "Always 1; the label has the version.", {{"version", MANX_VERSION}}).Set(1);
  std::unique_ptr<storage::File> data_lock;
  const auto database =
      config.cluster.postgres ? std::make_unique<postgres::Database>(*config.cluster.postgres, metrics) : nullptr;
  std::unique_ptr<net::Server> server;  // Declared early, since the pool and the services hold its exchanges.
  // In a cluster, a worker mostly waits for other machines.
  const std::size_t workers = options.threads * (config.cluster.cql ? kWaitersPerCore : 1);
  WorkPool pool("work", workers, config.limits.queued_max, metrics, config.limits.queue_wait_max);
  // So that an OpenSearch that hangs holds up only what needs it.
  const std::size_t remote_readers = config.cluster.has_opensearch ? options.threads * kWaitersPerCore : 0;
  std::optional<WorkPool> remote_reads;
  if (remote_readers > 0) {
    remote_reads.emplace("search_read", remote_readers, config.limits.queued_max, metrics,
                         config.limits.queue_wait_max);
  }
  WorkPool& search_pool = remote_reads ? *remote_reads : pool;
  MANX_ASSIGN(const auto features,
              FeatureService::Create(config, options.roles, workers + remote_readers, clock, pool, metrics));
  MANX_ASSIGN(ServiceConfigs sections, ServiceConfigs::Parse(config.root));
  storage::FileSystem& files = storage::MachineFiles();
  MANX_ASSIGN(data_lock, storage::ClaimDataFolder(files, options.data));
  MANX_TRY(storage::SyncNames(options.data));
  MANX_ASSIGN(const std::uint64_t disk_reserve, ParseDiskReserve(config.root));
  const DiskWatch disk_watch(files, options.data, disk_reserve, metrics);
  WarnOfUnreadData(config.cluster, options.data);
  // A node that answers no request follows neither flags nor grants, and so holds up no change of them.
  postgres::Database* const followed = options.roles.serve ? database.get() : nullptr;
  const auto live_features = LiveFeaturesOf(*features, clock);
  MANX_ASSIGN(const auto experiments,
              experiments::Service::Create(
                  std::move(sections.experiments),
                  {files, clock, config.limits, pool, metrics, EventStreamsOf(*features), *live_features, followed},
                  options.data));
  access::Store graph(sections.access, config.limits.queued_max, files, metrics, followed);
  const GraphPermissions permissions(graph);
  MANX_ASSIGN(const auto search,
              search::Service::Create(sections.search, {files, clock, config.limits, search_pool, metrics, permissions},
                                      options.data));
  const auto indexes = IndexesOf(*search);
  media::Service media(std::move(sections.media), UsableCores(), options.data / "media", files, metrics, *indexes,
                       {database.get(), options.roles.serve, options.roles.encoder});

  net::Router router;
  AddClockRoute(router, clock, config.limits);
  net::grpc::Methods grpc_methods;
  if (options.roles.serve) {
    features->AddRoutes(router);
    experiments->AddRoutes(router);
    access::AddRoutes(router, graph, config.limits, pool);
    search->AddRoutes(router);
    media.AddRoutes(router);
    feeds::AddRoutes(router, {[&] { return features->serving(); },
                              {experiments->decisions(), search->catalog(), search->views()},
                              clock,
                              config.limits,
                              search_pool,
                              metrics});
    AddConsoleRoutes(router);
    grpc_methods = features::GrpcMethods([&] { return features->catalog(); }, clock, config.limits, pool);
  }
  Reloader reloader(options.config, config, *features, *experiments, metrics);
  reloader.AddRoute(router);
  BackupRoute backups(options.data, metrics);
  backups.AddTo(router);
  const net::ServerOptions server_options{.listen = options.listen,
                                          .threads = options.threads,
                                          .limits = config.limits,
                                          .gate = config.gate,
                                          .grpc_listen = options.grpc_listen,
                                          .telemetry = config.telemetry,
                                          .tls = config.tls};
  MANX_ASSIGN(server, net::Server::Start(server_options, std::move(router), metrics, std::move(grpc_methods)));
  LogInfo("listening on {}://{}", config.tls ? "https" : "http", server->address().Text());
  if (const auto& address = server->grpc_address()) LogInfo("listening on grpc://{}", address->Text());

  const auto open = [&]() -> Status {
    MANX_TRY(features->Open(options.data));
    MANX_TRY(experiments->Open());
    MANX_TRY(graph.Open(options.data / "access"));
    MANX_TRY(search->Open());
    return media.Open();
  };
  if (Status opened = open(); !opened) {
    server->Stop();  // Its routes call the services, which go first.
    if (opened.error().code != ErrorCode::kCorrupt) return opened;
    return Fail(ErrorCode::kCorrupt,
                "{}; `manx verify {}` lists the damage, and the manual's operating.md the remedies",
                opened.error().message, options.data.string());
  }
  signals.BeginServing();
  server->SetReady();
  LogInfo("ready, with data in {}", options.data.string());

  signals.Wait([&] { reloader.Request(); });
  LogInfo("stopping: finishing the requests that have begun");
  experiments->BeginStop();
  search->BeginStop();
  media.BeginStop();
  server->Stop();
  reloader.Stop();
  media.Close();
  if (remote_reads) remote_reads->Stop();
  pool.Stop();
  graph.Close();
  // One's failure must not cost the others their last writes.
  const Status exposures_written = experiments->Close();
  const Status indexes_written = search->Close();
  MANX_TRY(features->Close());
  MANX_TRY(exposures_written);
  MANX_TRY(indexes_written);
  LogInfo("stopped");
  return {};
}

}  // namespace manx::app
