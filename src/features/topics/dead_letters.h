#pragma once

#include <string>
#include <vector>

#include "base/metrics.h"
#include "cluster/config.h"
#include "events/stream_config.h"
#include "kafka/admin.h"
#include "kafka/consumer.h"
#include "kafka/publisher.h"

namespace manx::features {

// Makes the stream's topic, and that of its dead letters, if they are missing.
Status EnsureTopics(const cluster::Topics& topics, const events::StreamConfig& stream, kafka::Admin& admin);

// The bad messages of one run. Each keeps its key and value, and gets the reason and its place as headers.
class DeadLetters {
 public:
  DeadLetters(std::string source_topic, kafka::Partition partition)
      : source_topic_(std::move(source_topic)), partition_(partition) {}

  void Add(const kafka::Message& message, const Error& reason);
  Status Send(const cluster::Topics& topics, const std::string& stream, kafka::Publisher& publisher,
              Metrics& metrics) const;

 private:
  const std::string source_topic_;
  const kafka::Partition partition_;
  std::vector<kafka::Outgoing> letters_;
};

}  // namespace manx::features
