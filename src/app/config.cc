#include "app/config.h"

#include "app/features_wiring.h"
#include "app/service_configs.h"

namespace manx::app {

Result<Config> LoadConfig(const std::optional<std::filesystem::path>& file) {
  MANX_ASSIGN(const ConfigNode root, file ? ConfigNode::Load(*file) : ConfigNode::Parse("", "defaults"));
  MANX_TRY(root.AllowKeys({"keys", "jwt", "cors_origins", "limits", "disk_free_min", "memory", "streams", "views",
                           "entities", "feature_services", "rankers", "feeds", "experiments", "access", "search",
                           "media", "telemetry", "cluster", "tls"}));
  MANX_ASSIGN(const Limits limits, ParseLimits(root["limits"]));
  MANX_ASSIGN(net::Gate gate, net::Gate::Parse(root));
  MANX_ASSIGN(auto telemetry, net::TelemetryConfig::Parse(root["telemetry"]));
  MANX_ASSIGN(auto cluster, cluster::Config::Parse(root));
  MANX_ASSIGN(const auto tls, net::TlsIdentity::Load(root["tls"]));
  return Config{root, limits, std::move(gate), std::move(telemetry), std::move(cluster), tls};
}

Status CheckConfig(const std::filesystem::path& file) {
  MANX_ASSIGN(const Config config, LoadConfig(file));
  MANX_TRY(CheckFeatures(config.root));
  MANX_TRY(ServiceConfigs::Parse(config.root));
  return {};
}

}  // namespace manx::app
