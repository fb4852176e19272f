#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/config_node.h"
#include "base/disk_reserve.h"
#include "events/stream_config.h"
#include "features/tiles/plan.h"

namespace manx::features {

// A stored list of features. Its references are known to resolve.
struct FeatureService {
  std::string name;
  std::vector<std::string> features;  // "view:feature", or "view:*".
};

// Another name under which a read may send a key's column.
struct EntityName {
  std::string name;
  std::string key;
};

struct ViewFeature {
  const Plan* plan;
  const Feature* feature;
};

// The feature store's part of the configuration file.
struct StoreConfig {
  static Result<StoreConfig> Parse(const ConfigNode& root);

  // Fails with kNotFound, naming the nearest.
  [[nodiscard]] Result<const FeatureService*> FindService(std::string_view name) const;
  // What "view:feature" or "view:*" stands for.
  [[nodiscard]] Result<std::vector<ViewFeature>> Resolve(std::string_view reference) const;
  // It must exist.
  [[nodiscard]] const events::StreamConfig& StreamNamed(std::string_view name) const;
  // The names of the parts of every view's key, each once.
  [[nodiscard]] std::vector<std::string> KeyParts() const;

  std::vector<events::StreamConfig> streams;  // The file's, then one for each view of latest values.
  std::vector<FeatureService> feature_services;
  std::vector<EntityName> entities;
  std::vector<std::shared_ptr<const Plan>> views;  // In the file's order.
  std::optional<std::uint64_t> memory_bytes;       // For the entities in memory. By default they all are.
  std::uint64_t disk_free_bytes_min = kUsualDiskReserveBytes;
};

}  // namespace manx::features
