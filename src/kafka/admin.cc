#include "kafka/admin.h"

#include <array>
#include <span>
#include <thread>

#include "base/text.h"
#include "kafka/client.h"
#include "kafka/publisher.h"

namespace manx::kafka {
namespace {

constexpr int kWaitMillis = 3000;

Result<Offsets> OffsetsIn(const rd_kafka_topic_partition_list_t& list) {
  Offsets offsets;
  for (const auto& item : std::span(list.elems, static_cast<std::size_t>(list.cnt))) {
    if (item.err != RD_KAFKA_RESP_ERR_NO_ERROR) return KafkaError(item.err);
    offsets[item.partition] = item.offset;
  }
  return offsets;
}

Status CreateTopic(rd_kafka_t* client, const std::string& name, const TopicShape& shape) {
  std::array<char, 512> reason{};
  const Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> topic(
      rd_kafka_NewTopic_new(name.c_str(), shape.partitions, -1, reason.data(), reason.size()));
  if (!topic) return InvalidArgument("{}", reason.data());
  const std::string retention = std::to_string(shape.retention ? shape.retention->count() / 1000 : -1);
  rd_kafka_NewTopic_set_config(topic.get(), "retention.ms", retention.c_str());
  rd_kafka_NewTopic_set_config(topic.get(), "cleanup.policy", "delete");
  rd_kafka_NewTopic_set_config(topic.get(), "max.message.bytes", std::to_string(Publisher::kMessageBytesMax).c_str());

  const Owned<rd_kafka_queue_t, rd_kafka_queue_destroy> queue(rd_kafka_queue_new(client));
  rd_kafka_NewTopic_t* list = topic.get();
  rd_kafka_CreateTopics(client, &list, 1, nullptr, queue.get());
  const Owned<rd_kafka_event_t, rd_kafka_event_destroy> event(rd_kafka_queue_poll(queue.get(), 2 * kWaitMillis));
  if (!event) return KafkaError(RD_KAFKA_RESP_ERR__TIMED_OUT);
  if (const auto error = rd_kafka_event_error(event.get()); error != RD_KAFKA_RESP_ERR_NO_ERROR)
    return KafkaError(error);
  std::size_t count = 0;
  const auto* results = rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(event.get()), &count);
  const auto error = count == 1 ? rd_kafka_topic_result_error(results[0]) : RD_KAFKA_RESP_ERR__BAD_MSG;
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR || error == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) return {};
  return KafkaError(error);
}

}  // namespace

Result<std::unique_ptr<Admin>> Admin::Create(const Settings& settings, const std::string& group) {
  Settings fixed{{"isolation.level", "read_committed"}};
  if (!group.empty()) fixed.emplace_back("group.id", group);
  return Open(settings, std::move(fixed));
}

Result<std::unique_ptr<Admin>> Admin::CreateEager(const Settings& settings) {
  return Open(settings, {{"isolation.level", "read_uncommitted"}});
}

Result<std::unique_ptr<Admin>> Admin::Open(const Settings& settings, Settings fixed) {
  fixed.insert(fixed.end(), {{"allow.auto.create.topics", "false"}, {"enable.auto.commit", "false"}});
  MANX_ASSIGN(Configuration configuration, Configure(Layer({}, settings, fixed)));
  MANX_ASSIGN(rd_kafka_t * client, OpenClient(RD_KAFKA_CONSUMER, std::move(configuration)));
  return std::unique_ptr<Admin>(new Admin(client));
}

Admin::~Admin() {
  EndClient([client = client_] { rd_kafka_destroy(client); });
}

Result<Offsets> Admin::PartitionsOf(const std::string& topic, Offset offset) {
  rd_kafka_poll(client_, 0);  // Errors would otherwise gather in its queue.
  const Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> handle(rd_kafka_topic_new(client_, topic.c_str(), nullptr));
  if (!handle) return KafkaError(rd_kafka_last_error());
  const rd_kafka_metadata_t* found = nullptr;
  const auto failure = rd_kafka_metadata(client_, 0, handle.get(), &found, kWaitMillis);
  if (failure != RD_KAFKA_RESP_ERR_NO_ERROR) return KafkaError(failure);
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(found);
  const auto error = found->topic_cnt == 1 ? found->topics->err : RD_KAFKA_RESP_ERR__BAD_MSG;
  if (error == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
    return Fail(ErrorCode::kNotFound, "Kafka has no topic {}", Quote(topic));
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) return Within("the topic " + Quote(topic), KafkaError(error).value());
  Offsets offsets;
  for (Partition partition = 0; partition < found->topics->partition_cnt; ++partition) offsets[partition] = offset;
  return offsets;
}

Result<bool> Admin::Has(const std::string& topic) {
  const Result<Offsets> found = PartitionsOf(topic, 0);
  if (!found && found.error().code != ErrorCode::kNotFound) return Failure(found.error());
  return found.has_value();
}

Status Admin::Ensure(const std::string& topic, const TopicShape& shape) {
  Result<Offsets> found = PartitionsOf(topic, 0);
  if (found || found.error().code != ErrorCode::kNotFound) return found.map([](const Offsets&) {});
  const Status created = CreateTopic(client_, topic, shape);
  if (!created)
    return Fail(ErrorCode::kUnavailable, "cannot create the topic {}: {}", Quote(topic), created.error().message);
  // The brokers learn of it, and its partitions get their leaders, a moment later.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(kWaitMillis);
  while (!(found = Ends(topic)) && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  return found.map([](const Offsets&) {});
}

Result<Offsets> Admin::Look(const std::string& topic, Offset which) {
  const Result<Offsets> partitions = PartitionsOf(topic, which);
  if (!partitions) return Fail(ErrorCode::kUnavailable, "{}", partitions.error().message);
  const PartitionList list = ListOf(topic, *partitions);
  const auto error = rd_kafka_offsets_for_times(client_, list.get(), kWaitMillis);
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) return KafkaError(error);
  MANX_ASSIGN(Offsets offsets, OffsetsIn(*list));
  // A partition with no leader is left as it was asked for.
  if (std::ranges::any_of(offsets, [](const auto& entry) { return entry.second < 0; }))
    return KafkaError(RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE);
  return offsets;
}

Result<Offsets> Admin::Starts(const std::string& topic) { return Look(topic, RD_KAFKA_OFFSET_BEGINNING); }

Result<Offsets> Admin::Ends(const std::string& topic) { return Look(topic, RD_KAFKA_OFFSET_END); }

Result<Offsets> Admin::Committed(const std::string& topic) {
  MANX_ASSIGN(const Offsets partitions, PartitionsOf(topic, RD_KAFKA_OFFSET_INVALID));
  const PartitionList list = ListOf(topic, partitions);
  const auto error = rd_kafka_committed(client_, list.get(), kWaitMillis);
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) return KafkaError(error);
  MANX_ASSIGN(Offsets offsets, OffsetsIn(*list));
  std::erase_if(offsets, [](const auto& entry) { return entry.second < 0; });
  return offsets;
}

}  // namespace manx::kafka
