#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <thread>

#include "kafka/producer.h"

namespace manx::kafka {

// Where a Publisher sends a message that names no partition.
Partition PartitionOf(std::string_view key, std::int32_t partitions);

// Sends lists of messages, each partition's in order, and says when the brokers have all of a list. After a failure
// they may have any part of it. Safe to call from any thread.
class Publisher {
 public:
  static constexpr std::size_t kMessageBytesMax = std::size_t{16} << 20;
  // A list is refused while more than this waits.
  static constexpr std::size_t kQueuedBytesMax = std::size_t{256} << 20;

  static Result<std::unique_ptr<Publisher>> Create(const Settings& settings);
  ~Publisher() { Stop(); }

  // Never blocks. `done` runs once, on any thread, within `message.timeout.ms`.
  void Publish(const std::string& topic, std::span<const Outgoing> messages, std::function<void(Status)> done);
  Status PublishAndWait(const std::string& topic, std::span<const Outgoing> messages);

  // What waits gets two seconds, and then fails. So do later lists.
  void Stop();

 private:
  struct Job;

  Publisher() = default;
  void Settle(Job* job, std::size_t count, const Status& outcome);

  std::unique_ptr<Producer> producer_;
  std::mutex mutex_;
  std::size_t queued_bytes_ = 0;
  bool stopping_ = false;
  std::thread poller_;
};

}  // namespace manx::kafka
