#include "experiments/service.h"

#include <utility>

#include "experiments/api/admin_routes.h"
#include "experiments/api/sdk_routes.h"
#include "experiments/flags/local_flag_store.h"
#include "experiments/postgres/shared_flag_store.h"
#include "experiments/postgres/shared_sticky_store.h"
#include "experiments/results/results.h"
#include "experiments/sticky/sticky_routes.h"
#include "experiments/sticky/sticky_store.h"

namespace manx::experiments {
namespace {

Result<std::unique_ptr<FlagStore>> OpenFlags(const Config& config, const ServiceContext& context,
                                             const storage::Path& folder) {
  if (context.database == nullptr)
    return LocalFlagStore::Open(context.files, folder / "flags", context.clock, config.exposures.disk_free_bytes_min);
  return std::make_unique<SharedFlagStore>(*context.database, context.files, folder / "cluster-flags", context.clock,
                                           context.metrics);
}

std::unique_ptr<StickyBackend> MakeSticky(const std::optional<StickyConfig>& config, const ServiceContext& context) {
  if (!config) return nullptr;
  if (context.database == nullptr) return std::make_unique<StickyStore>(*config, context.metrics);
  return std::make_unique<SharedStickyStore>(*config, *context.database, context.metrics);
}

}  // namespace

struct Service::State {
  State(Config config, ServiceContext service_context, storage::Path own_folder, std::unique_ptr<FlagStore> store)
      : context(std::move(service_context)),
        folder(std::move(own_folder)),
        disk_free_bytes_min(config.exposures.disk_free_bytes_min),
        flags(std::move(store)),
        clients(std::move(config.client_keys), config.server_has_keys, std::move(config.stream_tokens),
                flags->Current()),
        exposures(std::move(config.exposures), context.clock, context.metrics),
        statsd(config.statsd ? std::make_unique<Statsd>(std::move(*config.statsd), context.metrics) : nullptr),
        sticky(MakeSticky(config.sticky, context)),
        sdk{.flags = *flags,
            .clients = clients,
            .sticky = sticky.get(),
            .features = context.features,
            .exposures = exposures,
            .statsd = statsd.get(),
            .pool = context.pool,
            .limits = context.limits,
            .metrics = context.metrics},
        results(std::move(config.results),
                {exposures, [this] { return flags->Current(); }, context.find_stream, sticky != nullptr},
                context.metrics),
        admin_pool("flags", 1, context.limits.queued_max, context.metrics),
        history_pool("flag_reads", 1, context.limits.queued_max, context.metrics),
        sticky_pool("sticky_admin", 1, context.limits.queued_max, context.metrics) {
    flags->Subscribe([this](const FlagStore::StatePtr& state) { clients.Publish(state); });
  }
  ~State() { flags->Stop(); }  // Before `clients` goes.

  const ServiceContext context;
  const storage::Path folder;
  const std::uint64_t disk_free_bytes_min;
  const std::unique_ptr<FlagStore> flags;
  Clients clients;
  ExposureLog exposures;
  const std::unique_ptr<Statsd> statsd;
  const std::unique_ptr<StickyBackend> sticky;
  SdkContext sdk;
  Results results;
  // A kill switch never queues behind a decision, an analysis or an import of assignments.
  WorkPool admin_pool;
  WorkPool history_pool;
  WorkPool sticky_pool;
};

Result<std::unique_ptr<Service>> Service::Create(Config config, ServiceContext context, const storage::Path& data) {
  storage::Path folder = data / "experiments";
  MANX_ASSIGN(auto flags, OpenFlags(config, context, folder));
  return std::unique_ptr<Service>(
      new Service(std::make_unique<State>(std::move(config), std::move(context), std::move(folder), std::move(flags))));
}

Service::Service(std::unique_ptr<State> state) : state_(std::move(state)) {}

Service::~Service() = default;

void Service::AddRoutes(net::Router& router) {
  AddOfrepRoutes(router, state_->sdk);
  AddGrowthBookRoutes(router, state_->sdk);
  AddTrackRoute(router, state_->sdk);
  AddAdminRoutes(router, *state_->flags, state_->context.features, state_->admin_pool, state_->history_pool,
                 state_->context.limits);
  AddStickyRoutes(router, state_->sticky.get(), state_->sticky_pool, state_->context.limits);
  state_->results.AddRoutes(router);
}

Status Service::Open() {
  MANX_TRY(state_->flags->Start());
  MANX_TRY(state_->exposures.Open(state_->context.files, state_->folder));
  if (!state_->sticky) return {};
  return state_->sticky->Open(state_->context.files, state_->folder / "sticky", state_->disk_free_bytes_min);
}

const SdkContext& Service::decisions() const { return state_->sdk; }

void Service::Reload(Config config) {
  state_->clients.Configure(std::move(config.client_keys));
  state_->clients.SetStreamTokens(config.server_has_keys, std::move(config.stream_tokens));
  state_->results.Configure(std::move(config.results));
}

void Service::BeginStop() { state_->results.Stop(); }

Status Service::Close() {
  BeginStop();
  state_->admin_pool.Stop();
  state_->history_pool.Stop();
  state_->sticky_pool.Stop();
  state_->flags->Stop();
  Status assignments = state_->sticky ? state_->sticky->Close() : Status();
  MANX_TRY(state_->exposures.Close());
  return assignments;
}

}  // namespace manx::experiments
