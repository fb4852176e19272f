#pragma once

#include <memory>
#include <string>

#include "base/clock.h"
#include "base/limits.h"
#include "cluster/config.h"
#include "events/stream_config.h"
#include "features/cluster/database.h"
#include "features/topics/messages.h"
#include "kafka/admin.h"
#include "kafka/publisher.h"
#include "kafka/scanner.h"

namespace manx::features {

// What the parts of one node's cluster store share. It outlives them all.
struct ClusterContext {
  // Neither Kafka nor the database needs to be up.
  static Result<std::unique_ptr<ClusterContext>> Create(cluster::Config config, const Clock& clock,
                                                        const Limits& limits, Metrics& metrics);

  [[nodiscard]] const cluster::Topics& topics() const { return *config.kafka; }

  const cluster::Config config;
  const Clock& clock;
  const Limits limits;
  Metrics& metrics;
  std::unique_ptr<Database> database = {};
  std::unique_ptr<kafka::Admin> admin = {};
  std::unique_ptr<kafka::Admin> eager_admin = {};  // For the end of what has been acknowledged.
  std::unique_ptr<kafka::Publisher> publisher = {};
  std::unique_ptr<kafka::Scanner> scanner = {};
};

// A stream and its topic.
struct Source {
  Source(const cluster::Topics& topics, std::shared_ptr<const events::StreamConfig> config)
      : stream(std::move(config)), topic(TopicOf(topics, stream->name)), name(stream->name + "@" + topic) {}

  std::shared_ptr<const events::StreamConfig> stream;
  std::string topic;
  std::string name;  // In the database. Its intake's progress goes by it too.
};

}  // namespace manx::features
