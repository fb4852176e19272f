#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <string>

#include "kafka/consumer.h"

namespace manx::kafka {

// Reads stretches of partitions, outside any group. Safe to call from any thread; calls take turns.
class Scanner {
 public:
  // It connects at its first read.
  explicit Scanner(Settings settings) : settings_(std::move(settings)) {}

  // The messages from `from` on and before `to`, until they pass `bytes`. The partition must reach `to`. Fails after
  // ten seconds without progress. The scanner must outlive the run.
  Result<Run> Read(const std::string& topic, Partition partition, Offset from, Offset to, std::size_t bytes);

 private:
  Result<Run> Continue(Partition partition, Offset from, Offset to, std::size_t bytes);

  const Settings settings_;
  std::mutex mutex_;
  std::unique_ptr<Consumer> consumer_;
  // Where the consumer stands, so that a read that goes on from the last keeps what has been fetched.
  std::tuple<std::string, Partition, Offset> place_;
};

}  // namespace manx::kafka
