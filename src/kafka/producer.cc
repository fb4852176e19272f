#include "kafka/producer.h"

#include <bit>
#include <utility>

#include "kafka/client.h"

namespace manx::kafka {

struct Producer::State {
  Delivered delivered;
  rd_kafka_t* client = nullptr;
};

Result<std::unique_ptr<Producer>> Producer::Create(const Settings& settings, Delivered delivered) {
  const Settings defaults{
      {"acks", "all"},
      {"message.timeout.ms", "0"},  // Never give up.
      {"linger.ms", "20"},
      {"compression.type", "lz4"},
      {"partitioner", "murmur2_random"},  // As Java's clients do, so that topics with one key can be joined.
  };
  MANX_ASSIGN(Configuration configuration, Configure(Layer(defaults, settings, {})));
  auto state = std::make_shared<State>(State{std::move(delivered)});
  rd_kafka_conf_set_opaque(configuration.get(), state.get());
  rd_kafka_conf_set_dr_msg_cb(configuration.get(), [](rd_kafka_t*, const rd_kafka_message_t* message, void* opaque) {
    const Status outcome = message->err == RD_KAFKA_RESP_ERR_NO_ERROR ? Status() : KafkaError(message->err);
    static_cast<State*>(opaque)->delivered(std::bit_cast<std::uint64_t>(message->_private), outcome);
  });
  rd_kafka_conf_set_error_cb(configuration.get(),
                             [](rd_kafka_t*, int, const char* reason, void*) { WarnSeldom(reason); });
  MANX_ASSIGN(state->client, OpenClient(RD_KAFKA_PRODUCER, std::move(configuration)));
  return std::unique_ptr<Producer>(new Producer(std::move(state)));
}

Producer::~Producer() {
  state_->delivered = [](std::uint64_t, const Status&) {};
  EndClient([state = std::move(state_)] {
    rd_kafka_purge(state->client, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
    rd_kafka_poll(state->client, 0);
    rd_kafka_destroy(state->client);
  });
}

Status Producer::Send(const std::string& topic, const Outgoing& message, std::uint64_t tag) {
  Owned<rd_kafka_headers_t, rd_kafka_headers_destroy> headers;
  if (!message.headers.empty()) headers.reset(rd_kafka_headers_new(message.headers.size()));
  for (const auto& [name, value] : message.headers)
    rd_kafka_header_add(headers.get(), name, -1, value.data(), std::ssize(value));
  const rd_kafka_resp_err_t error = rd_kafka_producev(
      state_->client, RD_KAFKA_V_TOPIC(topic.c_str()),
      RD_KAFKA_V_PARTITION(message.partition.value_or(RD_KAFKA_PARTITION_UA)), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
      RD_KAFKA_V_KEY(message.key.data(), message.key.size()),
      RD_KAFKA_V_VALUE(const_cast<char*>(message.value.data()), message.value.size()),
      RD_KAFKA_V_HEADERS(headers.get()), RD_KAFKA_V_OPAQUE(std::bit_cast<void*>(tag)), RD_KAFKA_V_END);
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) return KafkaError(error);
  [[maybe_unused]] const auto* owned_by_message = headers.release();
  return {};
}

void Producer::Poll(std::chrono::milliseconds wait) { rd_kafka_poll(state_->client, static_cast<int>(wait.count())); }

void Producer::GiveUp() {
  rd_kafka_purge(state_->client, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT | RD_KAFKA_PURGE_F_NON_BLOCKING);
}

}  // namespace manx::kafka
