#include "app/service_configs.h"

namespace manx::app {

Result<ServiceConfigs> ServiceConfigs::Parse(const ConfigNode& root) {
  ServiceConfigs configs;
  MANX_ASSIGN(configs.experiments, experiments::Config::Parse(root));
  MANX_ASSIGN(configs.access, access::Config::Parse(root));
  MANX_ASSIGN(configs.search, search::Config::Parse(root));
  MANX_ASSIGN(configs.media, media::Config::Parse(root));
  return configs;
}

}  // namespace manx::app
