#include "features/cluster/context.h"

namespace manx::features {

Result<std::unique_ptr<ClusterContext>> ClusterContext::Create(cluster::Config config, const Clock& clock,
                                                               const Limits& limits, Metrics& metrics) {
  auto context = std::make_unique<ClusterContext>(ClusterContext{std::move(config), clock, limits, metrics});
  const kafka::Settings& settings = context->topics().settings;
  MANX_ASSIGN(context->database, Database::Create(*context->config.cql, metrics));
  MANX_ASSIGN(context->admin, kafka::Admin::Create(settings));
  MANX_ASSIGN(context->eager_admin, kafka::Admin::CreateEager(settings));
  MANX_ASSIGN(context->publisher, kafka::Publisher::Create(settings));
  context->scanner = std::make_unique<kafka::Scanner>(settings);
  return context;
}

}  // namespace manx::features
