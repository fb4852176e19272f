#include "experiments/exposures/exposure_config.h"

namespace manx::experiments {
namespace {

constexpr std::size_t kQueueBytesMin = std::size_t{4} << 10;

Result<KafkaConfig> ParseKafka(const ConfigNode& node) {
  MANX_TRY(node.AllowKeys({"brokers", "topic", "settings"}));
  KafkaConfig config;
  MANX_ASSIGN(config.settings, kafka::ParseSettings(node));
  MANX_ASSIGN(config.topic, kafka::ParseTopic(node["topic"]));
  return config;
}

}  // namespace

Result<ExposureConfig> ParseExposureConfig(const ConfigNode& root) {
  ExposureConfig config;
  MANX_ASSIGN(config.disk_free_bytes_min, ParseDiskReserve(root));
  if (const ConfigNode node = root["experiments"]["exposure_queue"]; node.present()) {
    MANX_ASSIGN(config.queue_bytes_max, node.Bytes());
    if (config.queue_bytes_max < kQueueBytesMin) return node.Invalid("this is a size; give at least 4KiB");
  }
  if (const ConfigNode node = root["experiments"]["kafka"]; node.present()) {
    MANX_ASSIGN(config.kafka, ParseKafka(node));
  }
  MANX_ASSIGN(const cluster::Config cluster, cluster::Config::Parse(root));
  if (cluster.cql) config.cluster = cluster.kafka;
  return config;
}

}  // namespace manx::experiments
