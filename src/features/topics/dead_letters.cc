#include "features/topics/dead_letters.h"

#include <algorithm>

#include "features/topics/messages.h"

namespace manx::features {
namespace {

std::string DeadLetterTopicOf(const cluster::Topics& topics, const std::string& stream) {
  return topics.Own(stream + ".dead");
}

}  // namespace

Status EnsureTopics(const cluster::Topics& topics, const events::StreamConfig& stream, kafka::Admin& admin) {
  MANX_TRY(admin.Ensure(TopicOf(topics, stream.name), {topics.partitions, stream.retention}));
  return admin.Ensure(DeadLetterTopicOf(topics, stream.name), {1, stream.retention});
}

void DeadLetters::Add(const kafka::Message& message, const Error& reason) {
  // One that is too long to send again must not hold up those behind it. Its place says where the whole is.
  constexpr std::size_t kKeptBytesMax = kafka::Publisher::kMessageBytesMax / 4;
  letters_.push_back({std::string(message.key().substr(0, kKeptBytesMax)),
                      std::string(message.value().substr(0, 2 * kKeptBytesMax)),
                      {{"manx-reason", reason.message},
                       {"manx-topic", source_topic_},
                       {"manx-partition", std::to_string(partition_)},
                       {"manx-offset", std::to_string(message.offset())}}});
}

Status DeadLetters::Send(const cluster::Topics& topics, const std::string& stream, kafka::Publisher& publisher,
                         Metrics& metrics) const {
  if (letters_.empty()) return {};
  const std::string topic = DeadLetterTopicOf(topics, stream);
  Status sent = publisher.PublishAndWait(topic, letters_);
  // An operator may have made the topic, with a lower limit than Manx's.
  if (!sent && sent.error().code == ErrorCode::kTooLarge) {
    constexpr std::size_t kShortBytes = 4096;
    std::vector<kafka::Outgoing> shortened = letters_;
    for (kafka::Outgoing& letter : shortened) {
      for (std::string* text : {&letter.key, &letter.value}) text->resize(std::min(text->size(), kShortBytes));
    }
    sent = publisher.PublishAndWait(topic, shortened);
  }
  MANX_TRY(sent);
  metrics.GetCounter("manx_kafka_dead_letters_total", "Bad messages that were set aside.", {{"stream", stream}})
      .Add(letters_.size());
  return {};
}

}  // namespace manx::features
