#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/result.h"
#include "kafka/offsets.h"
#include "kafka/settings.h"

namespace manx::kafka {

struct Outgoing {
  std::string key;
  std::string value;
  std::vector<std::pair<const char*, std::string>> headers = {};
  std::optional<Partition> partition = {};  // By default the key's.
};

// Sends through librdkafka, which batches, and by default retries for as long as the brokers are away. Safe to call
// from any thread. Destroying it abandons what is undelivered, and takes a second at most.
class Producer {
 public:
  // Called from Poll(), once for each message that Send() accepted.
  using Delivered = std::function<void(std::uint64_t tag, const Status& outcome)>;

  static Result<std::unique_ptr<Producer>> Create(const Settings& settings, Delivered delivered);
  ~Producer();

  // Copies the message. Never waits: kOverloaded when librdkafka's queue is full.
  Status Send(const std::string& topic, const Outgoing& message, std::uint64_t tag);
  void Poll(std::chrono::milliseconds wait);
  // What is undelivered fails at a later Poll().
  void GiveUp();

 private:
  struct State;
  explicit Producer(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace manx::kafka
