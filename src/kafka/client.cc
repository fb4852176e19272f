#include "kafka/client.h"

#include <array>
#include <future>
#include <thread>

#include "base/logging.h"
#include "base/throttle.h"

namespace manx::kafka {
namespace {

using Reason = std::array<char, 512>;

constexpr auto kWarningInterval = std::chrono::seconds(30);
constexpr auto kEndTimeout = std::chrono::seconds(1);

}  // namespace

Result<Configuration> Configure(const Settings& settings) {
  Configuration configuration(rd_kafka_conf_new());
  const Settings defaults{{"client.id", "manx"}, {"log_level", "3"}, {"reconnect.backoff.max.ms", "1000"}};
  for (const auto& [name, value] : Layer(defaults, settings, {})) {
    Reason reason{};
    if (rd_kafka_conf_set(configuration.get(), name.c_str(), value.c_str(), reason.data(), reason.size()) !=
        RD_KAFKA_CONF_OK)
      return InvalidArgument("librdkafka refuses it: {}", reason.data());
  }
  rd_kafka_conf_set_log_cb(configuration.get(), [](const rd_kafka_t*, int level, const char*, const char* line) {
    // Lesser levels come only when the settings ask for them.
    level <= 3 ? WarnSeldom(line) : LogInfo("kafka: {}", line);
  });
  return configuration;
}

Result<rd_kafka_t*> OpenClient(rd_kafka_type_t type, Configuration configuration) {
  Reason reason{};
  rd_kafka_t* client = rd_kafka_new(type, configuration.get(), reason.data(), reason.size());
  if (client == nullptr) return InvalidArgument("librdkafka refuses the settings: {}", reason.data());
  [[maybe_unused]] const auto* owned_by_client = configuration.release();
  return client;
}

void EndClient(std::function<void()> end) {
  std::packaged_task<void()> task(std::move(end));
  const auto ended = task.get_future();
  std::thread thread(std::move(task));
  ended.wait_for(kEndTimeout) == std::future_status::ready ? thread.join() : thread.detach();
}

Failure KafkaError(rd_kafka_resp_err_t error) {
  const ErrorCode code = error == RD_KAFKA_RESP_ERR__QUEUE_FULL          ? ErrorCode::kOverloaded
                         : error == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ? ErrorCode::kTooLarge
                                                                         : ErrorCode::kUnavailable;
  return Fail(code, "Kafka: {}", rd_kafka_err2str(error));
}

void WarnSeldom(const char* message) {
  static Throttle throttle(kWarningInterval);
  if (throttle.Admit()) LogWarning("kafka: {}", message);
}

PartitionList ListOf(const std::string& topic, const Offsets& offsets) {
  PartitionList list(rd_kafka_topic_partition_list_new(static_cast<int>(offsets.size())));
  for (const auto& [partition, offset] : offsets)
    rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), partition)->offset = offset;
  return list;
}

}  // namespace manx::kafka
