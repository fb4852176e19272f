#include "search/service.h"

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

#include "base/logging.h"
#include "search/api/analyze_route.h"
#include "search/api/errors.h"
#include "search/api/read_routes.h"
#include "search/api/write_routes.h"
#include "search/index/local_catalog.h"
#include "search/index/upkeep.h"
#include "search/opensearch/remote_catalog.h"
#include "search/query/view.h"

namespace manx::search {
namespace {

// One thread at a time writes an index, and mostly waits for the disk. The others meanwhile read the next requests,
// which then share one sync.
constexpr std::size_t kWriterThreads = 4;
constexpr std::size_t kJobThreads = 2;

IndexOptions OptionsOf(const Config& config, storage::FileSystem& files, WorkPool& writers) {
  return {.files = files,
          .map = MapperFor(files),
          .pool = &writers,
          .buffer_bytes_max = config.buffer_bytes_max,
          .queued_bytes_max = config.queued_bytes_max,
          .disk_free_bytes_min = config.disk_free_bytes_min};
}

// On OpenSearch a thread waits for each request, and half of the connections stay for reads.
std::size_t WriterThreads(const Config& config) {
  return config.opensearch ? std::min<std::size_t>(config.opensearch->connections / 2, 64) : kWriterThreads;
}

}  // namespace

struct Service::State {
  State(const Config& own_config, ServiceContext service_context, const storage::Path& data)
      : config(own_config),
        context(service_context),
        writers("search_write", WriterThreads(config), context.limits.queued_max, context.metrics,
                context.limits.queue_wait_max),
        jobs("search_job", kJobThreads, context.limits.queued_max, context.metrics),
        views(context.permissions, config.view_cache_bytes_max, context.metrics) {
    if (config.opensearch) {
      remote.emplace(config, context.metrics);
    } else {
      local.emplace(OptionsOf(config, context.files, writers), data / "search", config.indexes_max,
                    config.auto_create_index);
    }
  }

  Catalog& catalog() { return remote ? static_cast<Catalog&>(*remote) : *local; }

  void StopThreads() {
    jobs.Stop();
    writers.Stop();
    upkeep.reset();
  }

  const Config config;
  const ServiceContext context;
  std::atomic<bool> stopping = false;
  WorkPool writers;
  WorkPool jobs;
  std::optional<LocalCatalog> local;  // There is one of these two.
  std::optional<opensearch::RemoteCatalog> remote;
  ViewMaker views;
  std::optional<Upkeep> upkeep;
};

Service::Service(std::unique_ptr<State> state) : state_(std::move(state)) {}

Service::~Service() {
  BeginStop();
  state_->StopThreads();
}

Result<std::unique_ptr<Service>> Service::Create(const Config& config, ServiceContext context,
                                                 const storage::Path& data) {
  return std::unique_ptr<Service>(new Service(std::make_unique<State>(config, context, data)));
}

void Service::AddRoutes(net::Router& router) {
  State& state = *state_;
  const ServiceContext& given = state.context;
  const WriteContext context{{state.catalog(), state.views, given.permissions, state.config, given.clock, given.limits,
                              given.pool, given.metrics},
                             state.writers,
                             state.jobs,
                             state.stopping};
  router.SetErrorStyle("/search/", OpenSearchError);
  AddReadRoutes(router, context);
  AddAnalyzeRoutes(router, context);
  AddDocumentRoutes(router, context);
  AddBulkRoutes(router, context);
  AddByQueryRoutes(router, context);
  AddIndexRoutes(router, context);
  AddAliasRoutes(router, context);
  AddStatusRoutes(router, context);
}

Status Service::Open() {
  if (state_->remote) {
    // The other services work without it, and each request tries again.
    const Status synced = state_->remote->Sync();
    if (!synced) LogWarning("search answers 503 until OpenSearch does: {}", synced.error().message);
    return {};
  }
  MANX_TRY(state_->local->Open());
  state_->upkeep.emplace(*state_->local);
  return {};
}

void Service::BeginStop() {
  state_->stopping = true;
  if (state_->remote) return state_->remote->BeginStop();
  for (const auto directory = state_->local->directory(); const auto& [name, index] : directory->indexes) {
    AsLocal(*index).StopMerging();
  }
}

Status Service::Close() {
  BeginStop();
  state_->StopThreads();
  if (state_->remote) return {};
  Status first_failure;
  for (const auto directory = state_->local->directory(); const auto& [name, index] : directory->indexes) {
    const Status committed = index->Commit();
    if (!committed && first_failure) {
      first_failure = Within(fmt::format("cannot commit the index '{}', so the next start replays its log", name),
                             committed.error());
    }
    AsLocal(*index).Retire();
  }
  return first_failure;
}

Catalog& Service::catalog() { return state_->catalog(); }
ViewMaker& Service::views() { return state_->views; }

}  // namespace manx::search
