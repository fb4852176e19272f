#include "features/store_config.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/names.h"
#include "base/text.h"

namespace manx::features {
namespace {
constexpr std::uint64_t kMemoryBytesMin = 1'000'000;

Result<FeatureService> ParseService(const ConfigNode& node, const StoreConfig& config) {
  if (node.key().empty()) return node.Invalid("a feature service needs a name");
  MANX_ASSIGN(const auto items, node.Items());
  if (items.empty()) return node.Invalid("list at least one feature, as \"view:feature\" or \"view:*\"");
  FeatureService service{.name = node.key()};
  std::set<const Feature*> listed;
  for (const ConfigNode& item : items) {
    MANX_ASSIGN(std::string reference, item.Text());
    const auto named = config.Resolve(reference);
    if (!named) return item.Invalid("{}", named.error().message);
    for (const auto& [plan, feature] : *named) {
      if (listed.insert(feature).second) continue;
      return item.Invalid("{} is in the service twice", Quote(plan->view.name + ":" + feature->name));
    }
    service.features.push_back(std::move(reference));
  }
  return service;
}

Result<EntityName> ParseEntity(const ConfigNode& node, const StoreConfig& config) {
  const std::vector<std::string> keys = config.KeyParts();
  MANX_ASSIGN(std::string key, node.Text());
  if (std::ranges::count(keys, key) == 0)
    return node.Invalid("no view has the key {}{}", Quote(key), Suggest(key, keys));
  if (node.key() != key && std::ranges::count(keys, node.key()) > 0) {
    return node.Invalid("{} is a key itself, so it cannot stand for {}", Quote(node.key()), Quote(key));
  }
  return EntityName{node.key(), std::move(key)};
}

}  // namespace

Result<StoreConfig> StoreConfig::Parse(const ConfigNode& root) {
  StoreConfig config;
  MANX_ASSIGN(config.streams, events::ParseStreams(root["streams"]));
  MANX_ASSIGN(auto views, ParseViews(root["views"], config.streams));
  for (ViewConfig& view : views) {
    auto& key_fields = std::ranges::find(config.streams, view.stream, &events::StreamConfig::name)->key_fields;
    for (const std::size_t field : view.key_fields) {
      if (std::ranges::count(key_fields, field) == 0) key_fields.push_back(field);
    }
    config.views.push_back(std::make_shared<const Plan>(std::move(view)));
  }
  MANX_ASSIGN(const auto services, root["feature_services"].Entries());
  for (const ConfigNode& node : services) {
    MANX_ASSIGN(FeatureService service, ParseService(node, config));
    config.feature_services.push_back(std::move(service));
  }
  MANX_ASSIGN(const auto entities, root["entities"].Entries());
  for (const ConfigNode& node : entities) {
    MANX_ASSIGN(EntityName entity, ParseEntity(node, config));
    config.entities.push_back(std::move(entity));
  }
  MANX_ASSIGN(config.disk_free_bytes_min, ParseDiskReserve(root));
  if (root["memory"].present()) {
    MANX_ASSIGN(config.memory_bytes, root["memory"].Bytes());
    if (*config.memory_bytes < kMemoryBytesMin)
      return root["memory"].Invalid("must be 1MB or more, such as 512MB or 4GB");
  }
  return config;
}

Result<const FeatureService*> StoreConfig::FindService(std::string_view name) const {
  const auto found = std::ranges::find(feature_services, name, &FeatureService::name);
  if (found != feature_services.end()) return &*found;
  return Fail(ErrorCode::kNotFound, "there is no feature service {}{}", Quote(name),
              Suggest(name, NamesOf(feature_services)));
}

Result<std::vector<ViewFeature>> StoreConfig::Resolve(std::string_view reference) const {
  const std::size_t colon = reference.find(':');
  if (colon == std::string_view::npos)
    return InvalidArgument("write {} as 'view:feature' or 'view:*'", Quote(reference));
  const std::string_view view = reference.substr(0, colon);
  const std::string_view name = reference.substr(colon + 1);
  const auto name_of = [](const auto& plan) { return plan->view.name; };
  const auto found = std::ranges::find(views, view, name_of);
  if (found == views.end())
    return InvalidArgument("there is no view {}{}", Quote(view), Suggest(view, NamesOf(views, name_of)));

  const Plan& plan = **found;
  std::vector<ViewFeature> named;
  if (name == "*") {
    for (const Feature& feature : plan.features) named.push_back({&plan, &feature});
  } else {
    MANX_ASSIGN(const std::size_t position, plan.RequireFeature(name));
    named.push_back({&plan, &plan.features[position]});
  }
  return named;
}

const events::StreamConfig& StoreConfig::StreamNamed(std::string_view name) const {
  return *std::ranges::find(streams, name, &events::StreamConfig::name);
}

std::vector<std::string> StoreConfig::KeyParts() const {
  std::vector<std::string> names;
  for (const auto& plan : views) {
    for (const Field& part : plan->view.key) {
      if (std::ranges::count(names, part.name) == 0) names.push_back(part.name);
    }
  }
  return names;
}

}  // namespace manx::features
