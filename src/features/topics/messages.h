// Events as Kafka's messages: one JSON object each. docs/kafka.md has the form.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/config.h"
#include "events/read/batch_builder.h"
#include "kafka/consumer.h"
#include "kafka/producer.h"

namespace manx::features {

// What Manx adds to the events that it produces: their arrival in Unix microseconds, and "DIGEST:ROW" of a request with
// an Idempotency-Key.
inline constexpr const char* kArrivalHeader = "manx-arrival";
inline constexpr const char* kBatchRowHeader = "manx-row";

std::string TopicOf(const cluster::Topics& topics, const std::string& stream);

// The key of a request's messages.
std::string DigestOfBatchKey(std::string_view batch_key);

// They keep their order, since they go to one partition; pushed rows keep it for each entity.
Result<std::vector<kafka::Outgoing>> MessagesOf(const events::Batch& batch, const events::StreamConfig& stream,
                                                std::string_view batch_key);

// When Manx took it, or else its timestamp.
Time ArrivalOf(const kafka::Message& message);

// One thread uses it. What it is given must outlive it.
class MessageReader {
 public:
  // Only the first reading of a message may find it to be from the future, or readers would disagree.
  enum class Reading { kFirst, kAgain };

  MessageReader(const events::StreamConfig& stream, const Clock& clock, Reading reading, std::size_t nesting_max);

  // Adds one event, or says why the message is bad.
  Status Add(const kafka::Message& message);
  Status Add(std::string_view value, Time arrival, bool was_checked = false);

  [[nodiscard]] const events::Batch& batch() const { return builder_.batch(); }
  events::Batch Finish() &&;

 private:
  const events::StreamConfig& stream_;
  const events::Arrival now_;
  const Reading reading_;
  const std::size_t nesting_max_;
  const events::EventColumns columns_;
  const events::Dialect dialect_{events::Format::kJson};
  events::Survey survey_;
  events::BatchBuilder builder_;
  events::TextRecord record_;
};

}  // namespace manx::features
