// The logs of all the nodes of a cluster, as one topic. Each node sends its own log's records whole, at least once,
// under their numbers; so a reader knows a repeat. Safe to call from any thread that may wait.
#pragma once

#include <memory>
#include <string>

#include "cluster/config.h"
#include "experiments/exposures/kafka_sender.h"
#include "kafka/admin.h"
#include "kafka/scanner.h"
#include "storage/copied.h"

namespace manx::experiments {

class SharedLog {
 public:
  // `own` is open, and outlives this object. No broker needs to be up.
  static Result<std::unique_ptr<SharedLog>> Start(const cluster::Topics& topics, const QueuedLog& own,
                                                  storage::FileSystem& files, Metrics& metrics);

  // Of this node's log.
  [[nodiscard]] Status Flush() const { return sender_->Flush(); }
  // Visits every node's runs whose first label is `wanted`.
  Status Scan(std::string_view wanted, const RunVisitor& visit);
  // Waits for as long as the brokers go on taking this node's log, and counts its rows on both sides.
  Result<storage::Copied> AwaitAndCount(storage::FileSystem& files);

 private:
  Status ForEachRecord(const std::function<Status(std::string_view origin, std::string_view record)>& visit);
  SharedLog(const cluster::Topics& topics, const QueuedLog& own)
      : own_(own), topic_(topics.Own("log." + own.name())), scanner_(topics.settings) {}

  const QueuedLog& own_;
  const std::string topic_;
  kafka::Scanner scanner_;
  std::unique_ptr<kafka::Admin> admin_;
  std::unique_ptr<KafkaSender> sender_;
};

}  // namespace manx::experiments
