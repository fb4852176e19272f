#include "app/features_wiring.h"

#include <utility>

#include "app/cluster_node.h"
#include "app/ranker_features.h"
#include "base/published.h"
#include "base/text.h"
#include "events/api/routes.h"
#include "features/api/erase_route.h"
#include "features/api/inspect_routes.h"
#include "features/api/log_route.h"
#include "features/api/routes.h"
#include "features/cluster/cluster_store.h"
#include "features/store.h"
#include "features/topics/local_source.h"
#include "feeds/serving.h"
#include "rank/api/routes.h"
#include "rank/api/shares.h"
#include "storage/file_system.h"

namespace manx::app {
namespace {

struct Settings {
  static Result<Settings> Parse(const ConfigNode& root) {
    MANX_ASSIGN(features::StoreConfig store, features::StoreConfig::Parse(root));
    MANX_ASSIGN(rank::Rankers rankers, rank::Rankers::Parse(root["rankers"], ShapesOf(store)));
    MANX_ASSIGN(feeds::Config feeds, feeds::Config::Parse(root["feeds"], rankers, store));
    return Settings{std::make_shared<const features::StoreConfig>(std::move(store)),
                    std::make_shared<const rank::Rankers>(std::move(rankers)),
                    std::make_shared<const feeds::Config>(std::move(feeds))};
  }

  std::shared_ptr<const features::StoreConfig> store;
  std::shared_ptr<const rank::Rankers> rankers;
  std::shared_ptr<const feeds::Config> feeds;
};

// A stream would otherwise take events on one topic now, and look for them on another after a restart.
Status CheckSameTopics(const features::StoreConfig& store, const cluster::Topics& running,
                       const cluster::Topics& wanted) {
  for (const events::StreamConfig& stream : store.streams) {
    if (features::TopicOf(running, stream.name) == features::TopicOf(wanted, stream.name) &&
        running.through_flink.contains(stream.name) == wanted.through_flink.contains(stream.name))
      continue;
    return InvalidArgument("cluster.kafka has changed for the stream {}, which takes a restart", Quote(stream.name));
  }
  return {};
}

class Features final : public FeatureService {
 public:
  Features(Settings settings, const Config& config, cluster::Roles roles, const features::StoreContext& context,
           WorkPool& pool)
      : first_settings_(std::move(settings)),
        topics_(config.cluster.kafka),
        roles_(roles),
        context_(context),
        pool_(pool) {}

  ~Features() override {
    if (node_) node_->Stop();
    sources_.reset();
    // Until it has stopped, it may publish.
    if (store_) store_->Stop();
  }

  Status JoinCluster(const Config& config, std::size_t threads) {
    node_.emplace(config, threads, context_.metrics);
    MANX_ASSIGN(auto store, features::ClusterStore::Create(config.cluster, roles_, node_->peers, context_.clock,
                                                           context_.limits, context_.metrics));
    cluster_store_ = store.get();
    store_ = std::move(store);
    return {};
  }

  void AddRoutes(net::Router& router) override {
    const auto current = [this] { return catalog(); };
    const auto find_stream = [this](std::string_view name) -> Result<std::shared_ptr<events::Sink>> {
      return catalog()->FindStream(name);
    };
    events::AddRoutes(router, find_stream, context_.clock, context_.limits, pool_, context_.metrics);
    features::AddRoutes(router, current, context_.clock, context_.limits, pool_);
    features::AddEraseRoute(router, current, context_.limits, pool_);
    features::AddInspectRoutes(router, current, context_.clock, context_.limits, pool_);
    features::AddLogRoute(router, current, pool_);
    const auto ranking = [this] { return served_.Get()->ranking; };
    rank::AddRoutes(router, ranking, context_.clock, context_.limits, pool_, node_ ? &node_->peers : nullptr);
    if (!node_) return;
    node_->peers.AddRoute(router);
    cluster_store_->AddPeerRoute(router, node_->rows);
    rank::AddShareRoute(router, ranking, context_.clock, context_.limits, node_->shares);
  }

  Status Open(const std::filesystem::path& data) override {
    const Settings settings = std::move(first_settings_);
    if (!store_) {
      MANX_ASSIGN(store_, features::Store::Create(context_, data));
    }
    MANX_TRY(store_->Configure(settings.store, PublisherFor(settings)));
    MANX_TRY(store_->AwaitViews());
    if (node_ && roles_.serve) node_->peers.Configure(node_->config);
    if (node_ || !topics_) return {};
    MANX_ASSIGN(sources_, features::LocalSources::Create(*topics_, context_, data, [this] { return catalog(); }));
    sources_->Follow();
    return {};
  }

  Status Reload(const Config& config) override {
    MANX_ASSIGN(const Settings settings, Settings::Parse(config.root));
    if (topics_ && config.cluster.kafka) MANX_TRY(CheckSameTopics(*settings.store, *topics_, *config.cluster.kafka));
    MANX_TRY(store_->Configure(settings.store, PublisherFor(settings)));
    if (node_ && roles_.serve) node_->TakePeers(config.cluster);
    if (sources_) sources_->Follow();
    return {};
  }

  [[nodiscard]] std::shared_ptr<const features::Catalog> catalog() const override { return served_.Get()->catalog; }

  [[nodiscard]] std::shared_ptr<const feeds::Serving> serving() const override { return served_.Get(); }

  Status Close() override {
    if (node_) node_->Stop();
    sources_.reset();
    return store_ ? store_->Close() : Status();
  }

 private:
  features::Backend::Publisher PublisherFor(const Settings& settings) {
    return [this, rankers = settings.rankers,
            feeds = settings.feeds](const std::shared_ptr<const features::Catalog>& catalog) {
      served_.Set(std::make_shared<const feeds::Serving>(feeds::Serving{catalog, {rankers, SourceOf(catalog)}, feeds}));
    };
  }

  Settings first_settings_;
  const std::optional<cluster::Topics> topics_;
  const cluster::Roles roles_;
  const features::StoreContext context_;
  WorkPool& pool_;
  std::optional<ClusterNode> node_;
  std::unique_ptr<features::Backend> store_;
  features::ClusterStore* cluster_store_ = nullptr;  // The same, in a cluster.
  Published<feeds::Serving> served_;
  std::unique_ptr<features::LocalSources> sources_;
};

}  // namespace

Status CheckFeatures(const ConfigNode& root) {
  MANX_TRY(Settings::Parse(root));
  return {};
}

Result<std::unique_ptr<FeatureService>> FeatureService::Create(const Config& config, cluster::Roles roles,
                                                               std::size_t waiting_threads, const Clock& clock,
                                                               WorkPool& pool, Metrics& metrics) {
  MANX_ASSIGN(Settings settings, Settings::Parse(config.root));
  auto service =
      std::make_unique<Features>(std::move(settings), config, roles,
                                 features::StoreContext{storage::MachineFiles(), clock, metrics, config.limits}, pool);
  if (config.cluster.cql) MANX_TRY(service->JoinCluster(config, waiting_threads));
  return service;
}

}  // namespace manx::app
