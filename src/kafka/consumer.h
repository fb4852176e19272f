#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "kafka/offsets.h"
#include "kafka/settings.h"

struct rd_kafka_message_s;

namespace manx::kafka {

// Its consumer must outlive it.
class Message {
 public:
  explicit Message(rd_kafka_message_s* message);

  [[nodiscard]] Offset offset() const;
  [[nodiscard]] std::string_view key() const;
  [[nodiscard]] std::string_view value() const;
  // The producer's or the broker's; 1970 when it has none.
  [[nodiscard]] Time time() const;
  // Empty when there is none.
  [[nodiscard]] std::string_view Header(const char* name) const;

 private:
  std::unique_ptr<rd_kafka_message_s, void (*)(rd_kafka_message_s*)> message_;
};

// Consecutive messages of one partition. There may be none, when only transactions' markers were passed.
struct Run {
  Partition partition = 0;
  std::vector<Message> messages = {};
  Offset next = 0;
};

// Reads what transactions have committed, from one topic at a time. One thread uses it.
class Consumer {
 public:
  // Is given the partitions that are now this member's, and sets where to read each from. It runs within Poll(), and
  // gets none when they are taken away.
  using Start = std::function<void(Offsets& partitions)>;

  static Result<std::unique_ptr<Consumer>> Create(const Settings& settings, const std::string& group);
  // It leaves its group, and takes a second at most.
  ~Consumer();

  Status Subscribe(const std::string& topic, Start start);
  // Reads just these partitions, from these places.
  Status Assign(const std::string& topic, const Offsets& offsets);

  struct Polled {
    std::vector<Run> runs;
    bool out_of_range = false;  // Some partition has stopped, since the topic lacks the place to read from.
  };
  // Waits for a first message, and adds those that are at hand, until they pass `bytes` or `count`. A failure means
  // that this consumer is of no more use.
  Result<Polled> Poll(std::chrono::milliseconds wait, std::size_t bytes, std::size_t count);

  // As the latest fetch told it.
  [[nodiscard]] Offset KnownEnd(const std::string& topic, Partition partition) const;
  // For other tools to see. It does not wait.
  void Commit(const std::string& topic, const Offsets& offsets);

 private:
  struct State;
  explicit Consumer(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace manx::kafka
