#include "app/ranker_features.h"

#include <algorithm>
#include <utility>

#include "features/table/reading.h"

namespace manx::app {
namespace {

using features::Reading;

class StoredRows final : public rank::EntityRows {
 public:
  explicit StoredRows(std::unique_ptr<Reading> reading) : reading_(std::move(reading)) {}

  [[nodiscard]] std::span<const float* const> rows() const override { return reading_->rows(); }
  [[nodiscard]] Column Exact(std::size_t feature) const override {
    return std::move(reading_->Exact({&feature, 1}).front());
  }

 private:
  const std::unique_ptr<Reading> reading_;
};

class StoredFeatures final : public rank::FeatureSource {
 public:
  explicit StoredFeatures(std::shared_ptr<const features::Catalog> catalog) : catalog_(std::move(catalog)) {}

  [[nodiscard]] Result<std::unique_ptr<rank::EntityRows>> Read(std::size_t view, std::span<const Column* const> key,
                                                               std::span<const std::size_t> features, Time now,
                                                               Blocking blocking) const override {
    MANX_ASSIGN(auto reading, catalog_->views[view]->Read(key, features, now, Reading::Wants::kRowsToo, blocking));
    return std::make_unique<StoredRows>(std::move(reading));
  }
  [[nodiscard]] bool IsStale(std::chrono::steady_clock::time_point since) const override {
    return catalog_->IsStale(since);
  }

 private:
  const std::shared_ptr<const features::Catalog> catalog_;
};

}  // namespace

std::vector<rank::ViewShape> ShapesOf(const features::StoreConfig& config) {
  std::vector<rank::ViewShape> shapes;
  for (const auto& plan : config.views) {
    rank::ViewShape& shape = shapes.emplace_back(rank::ViewShape{plan->view.name, plan->view.key});
    for (const features::EntityName& entity : config.entities) {
      if (std::ranges::count(shape.key, entity.key, &Field::name) > 0)
        shape.key_aliases.emplace_back(entity.name, entity.key);
    }
    for (const features::Feature& feature : plan->features) {
      using enum features::Aggregation;
      const auto aggregation = plan->view.aggregates[feature.aggregate].aggregation;
      const bool is_copied =
          aggregation == kLast || aggregation == kMin || aggregation == kMax || aggregation == kLatest;
      shape.features.push_back(
          {feature.name, feature.type, feature.lane, is_copied && feature.type == ValueType::kInt});
    }
  }
  return shapes;
}

std::shared_ptr<const rank::FeatureSource> SourceOf(std::shared_ptr<const features::Catalog> catalog) {
  return std::make_shared<StoredFeatures>(std::move(catalog));
}

}  // namespace manx::app
