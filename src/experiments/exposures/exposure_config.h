#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "base/config_node.h"
#include "base/disk_reserve.h"
#include "cluster/config.h"

namespace manx::experiments {

struct KafkaConfig {
  std::string topic;
  kafka::Settings settings;
};

struct ExposureConfig {
  std::size_t queue_bytes_max = std::size_t{64} << 20;  // For exposures, and as much again for events.
  std::uint64_t disk_free_bytes_min = kUsualDiskReserveBytes;
  std::optional<KafkaConfig> kafka;
  std::optional<cluster::Topics> cluster;  // Where the nodes of a cluster share their logs.
};

// Reads `disk_free_min`, `experiments.exposure_queue`, `experiments.kafka` and `cluster` from the file's root.
Result<ExposureConfig> ParseExposureConfig(const ConfigNode& root);

}  // namespace manx::experiments
