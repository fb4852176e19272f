#include "app/features_wiring.h"

#include <utility>

#include "app/ranker_features.h"
#include "base/published.h"
#include "events/api/routes.h"
#include "features/api/erase_route.h"
#include "features/api/inspect_routes.h"
#include "features/api/log_route.h"
#include "features/api/routes.h"
#include "features/store.h"
#include "feeds/serving.h"
#include "rank/api/routes.h"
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

class EmbeddedFeatures final : public FeatureService {
 public:
  EmbeddedFeatures(Settings settings, const features::StoreContext& context, WorkPool& pool)
      : first_settings_(std::move(settings)), context_(context), pool_(pool) {}

  ~EmbeddedFeatures() override {
    // Until it has stopped, it may publish.
    if (store_) store_->Stop();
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
    rank::AddRoutes(router, [this] { return served_.Get()->ranking; }, context_.clock, context_.limits, pool_);
  }

  Status Open(const std::filesystem::path& data) override {
    const Settings settings = std::move(first_settings_);
    MANX_ASSIGN(store_, features::Store::Create(context_, data));
    MANX_TRY(store_->Configure(settings.store, PublisherFor(settings)));
    return store_->AwaitViews();
  }

  Status Reload(const ConfigNode& root) override {
    MANX_ASSIGN(const Settings settings, Settings::Parse(root));
    return store_->Configure(settings.store, PublisherFor(settings));
  }

  [[nodiscard]] std::shared_ptr<const features::Catalog> catalog() const override { return served_.Get()->catalog; }

  [[nodiscard]] std::shared_ptr<const feeds::Serving> serving() const override { return served_.Get(); }

  Status Close() override { return store_ ? store_->Close() : Status(); }

 private:
  features::Store::Publisher PublisherFor(const Settings& settings) {
    return [this, rankers = settings.rankers,
            feeds = settings.feeds](const std::shared_ptr<const features::Catalog>& catalog) {
      served_.Set(std::make_shared<const feeds::Serving>(feeds::Serving{catalog, {rankers, SourceOf(catalog)}, feeds}));
    };
  }

  Settings first_settings_;
  const features::StoreContext context_;
  WorkPool& pool_;
  std::unique_ptr<features::Store> store_;
  Published<feeds::Serving> served_;
};

}  // namespace

Status CheckFeatures(const ConfigNode& root) {
  MANX_TRY(Settings::Parse(root));
  return {};
}

Result<std::unique_ptr<FeatureService>> FeatureService::Create(const ConfigNode& root, const Clock& clock,
                                                               const Limits& limits, WorkPool& pool, Metrics& metrics) {
  MANX_ASSIGN(Settings settings, Settings::Parse(root));
  return std::make_unique<EmbeddedFeatures>(
      std::move(settings), features::StoreContext{storage::MachineFiles(), clock, metrics, limits}, pool);
}

}  // namespace manx::app
