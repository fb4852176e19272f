#include "kafka/consumer.h"

#include <algorithm>
#include <span>

#include "kafka/client.h"

namespace manx::kafka {

Message::Message(rd_kafka_message_s* message) : message_(message, rd_kafka_message_destroy) {}

Offset Message::offset() const { return message_->offset; }

std::string_view Message::key() const { return {static_cast<const char*>(message_->key), message_->key_len}; }

std::string_view Message::value() const { return {static_cast<const char*>(message_->payload), message_->len}; }

Time Message::time() const {
  constexpr std::int64_t kMillisMax = std::int64_t{1} << 47;
  return TimeFromMicros(1000 *
                        std::clamp<std::int64_t>(rd_kafka_message_timestamp(message_.get(), nullptr), 0, kMillisMax));
}

std::string_view Message::Header(const char* name) const {
  rd_kafka_headers_t* headers = nullptr;
  const void* value = nullptr;
  std::size_t size = 0;
  if (rd_kafka_message_headers(message_.get(), &headers) != RD_KAFKA_RESP_ERR_NO_ERROR ||
      rd_kafka_header_get_last(headers, name, &value, &size) != RD_KAFKA_RESP_ERR_NO_ERROR)
    return {};
  return {static_cast<const char*>(value), size};
}

struct Consumer::State {
  void Rebalance(rd_kafka_resp_err_t event, const rd_kafka_topic_partition_list_t& list) {
    polled = {};
    Offsets offsets;
    if (event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS) {
      for (const auto& item : std::span(list.elems, static_cast<std::size_t>(list.cnt))) offsets[item.partition] = 0;
    }
    if (start) start(offsets);
    const bool is_given = event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    rd_kafka_assign(client, is_given ? ListOf(topic, offsets).get() : nullptr);
  }

  Run& RunOf(Partition partition) {
    const auto found = std::ranges::find(polled.runs, partition, &Run::partition);
    return found != polled.runs.end() ? *found : polled.runs.emplace_back(Run{partition});
  }

  rd_kafka_t* client = nullptr;
  std::string topic;
  Start start;
  Polled polled;
};

Result<std::unique_ptr<Consumer>> Consumer::Create(const Settings& settings, const std::string& group) {
  const Settings defaults{{"session.timeout.ms", "10000"},
                          {"heartbeat.interval.ms", "500"},
                          {"fetch.wait.max.ms", "100"},
                          {"fetch.error.backoff.ms", "100"},
                          {"queued.min.messages", "200000"},
                          {"queued.max.messages.kbytes", "16384"},
                          {"topic.metadata.refresh.interval.ms", "30000"}};
  const Settings fixed{{"group.id", group},
                       {"enable.auto.commit", "false"},
                       {"enable.auto.offset.store", "false"},
                       {"auto.offset.reset", "error"},
                       {"enable.partition.eof", "true"},
                       {"isolation.level", "read_committed"},
                       {"allow.auto.create.topics", "false"},
                       {"partition.assignment.strategy", "roundrobin"}};
  MANX_ASSIGN(Configuration configuration, Configure(Layer(defaults, settings, fixed)));
  auto state = std::make_shared<State>();
  rd_kafka_conf_set_opaque(configuration.get(), state.get());
  rd_kafka_conf_set_rebalance_cb(configuration.get(),
                                 [](rd_kafka_t*, rd_kafka_resp_err_t event, rd_kafka_topic_partition_list_t* list,
                                    void* opaque) { static_cast<State*>(opaque)->Rebalance(event, *list); });
  MANX_ASSIGN(state->client, OpenClient(RD_KAFKA_CONSUMER, std::move(configuration)));
  rd_kafka_poll_set_consumer(state->client);
  return std::unique_ptr<Consumer>(new Consumer(std::move(state)));
}

Consumer::~Consumer() {
  state_->start = nullptr;
  state_->polled = {};
  EndClient([state = std::move(state_)] {
    rd_kafka_consumer_close(state->client);
    rd_kafka_destroy(state->client);
  });
}

Status Consumer::Subscribe(const std::string& topic, Start start) {
  state_->topic = topic;
  state_->start = std::move(start);
  const auto error =
      rd_kafka_subscribe(state_->client, ListOf(topic, {{RD_KAFKA_PARTITION_UA, RD_KAFKA_OFFSET_INVALID}}).get());
  return error == RD_KAFKA_RESP_ERR_NO_ERROR ? Status() : KafkaError(error);
}

Status Consumer::Assign(const std::string& topic, const Offsets& offsets) {
  const auto error = rd_kafka_assign(state_->client, offsets.empty() ? nullptr : ListOf(topic, offsets).get());
  return error == RD_KAFKA_RESP_ERR_NO_ERROR ? Status() : KafkaError(error);
}

Result<Consumer::Polled> Consumer::Poll(std::chrono::milliseconds wait, std::size_t bytes, std::size_t count) {
  int wait_millis = static_cast<int>(wait.count());
  for (std::size_t taken = 0; taken < bytes && count > 0; --count) {
    rd_kafka_message_t* raw = rd_kafka_consumer_poll(state_->client, std::exchange(wait_millis, 0));
    if (raw == nullptr) break;
    Message message(raw);
    if (raw->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
      Run& run = state_->RunOf(raw->partition);
      run.next = raw->offset + 1;
      taken += raw->len + raw->key_len;
      run.messages.push_back(std::move(message));
    } else if (raw->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      Run& run = state_->RunOf(raw->partition);
      run.next = std::max(run.next, raw->offset);
    } else if (raw->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
      state_->polled.out_of_range = true;
    } else if (raw->err == RD_KAFKA_RESP_ERR__FATAL) {
      return Fail(ErrorCode::kUnavailable, "Kafka: {}", rd_kafka_message_errstr(raw));
    } else {
      WarnSeldom(rd_kafka_message_errstr(raw));
    }
  }
  return std::exchange(state_->polled, {});
}

Offset Consumer::KnownEnd(const std::string& topic, Partition partition) const {
  Offset start = 0;
  Offset end = 0;
  rd_kafka_get_watermark_offsets(state_->client, topic.c_str(), partition, &start, &end);
  return end;
}

void Consumer::Commit(const std::string& topic, const Offsets& offsets) {
  rd_kafka_commit(state_->client, ListOf(topic, offsets).get(), 1);
}

}  // namespace manx::kafka
