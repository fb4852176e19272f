#include "kafka/publisher.h"

#include <librdkafka/rdkafka.h>

#include <bit>
#include <utility>

#include "base/await.h"
#include "base/text.h"
#include "base/threads.h"

namespace manx::kafka {
namespace {

constexpr std::size_t kMessageOverheadBytes = 400;
constexpr auto kStopWait = std::chrono::seconds(2);

}  // namespace

// librdkafka holds its address, and the last message to be settled deletes it.
struct Publisher::Job {
  std::function<void(Status)> done;
  std::string topic;
  std::size_t bytes = 0;
  std::size_t unsettled = 0;
  Status outcome = {};
};

Partition PartitionOf(std::string_view key, std::int32_t partitions) {
  return rd_kafka_msg_partitioner_murmur2(nullptr, key.data(), key.size(), partitions, nullptr, nullptr);
}

Result<std::unique_ptr<Publisher>> Publisher::Create(const Settings& settings) {
  const Settings defaults{{"linger.ms", "2"},
                          {"message.timeout.ms", "10000"},
                          {"message.max.bytes", std::to_string(kMessageBytesMax)},
                          {"batch.size", "900000"}};
  const Settings fixed{{"enable.idempotence", "true"},
                       {"acks", "all"},
                       {"partitioner", "murmur2"},
                       {"allow.auto.create.topics", "false"},
                       {"queue.buffering.max.messages", "10000000"},
                       {"queue.buffering.max.kbytes", "2097151"}};
  std::unique_ptr<Publisher> publisher(new Publisher());
  Publisher* self = publisher.get();
  const auto delivered = [self](std::uint64_t tag, const Status& outcome) {
    self->Settle(std::bit_cast<Job*>(tag), 1, outcome);
  };
  MANX_ASSIGN(self->producer_, Producer::Create(Layer(defaults, settings, fixed), delivered));
  self->poller_ = std::thread([self] {
    BecomeThread(ThreadKind::kWorker, "kafka-acks");
    for (auto deadline = std::chrono::steady_clock::now();;) {
      self->producer_->Poll(std::chrono::milliseconds(50));
      const auto now = std::chrono::steady_clock::now();
      const std::lock_guard lock(self->mutex_);
      if (!self->stopping_) deadline = now + kStopWait;
      if (self->stopping_ && self->queued_bytes_ == 0) return;
      if (now >= deadline) self->producer_->GiveUp();
    }
  });
  return publisher;
}

void Publisher::Publish(const std::string& topic, std::span<const Outgoing> messages,
                        std::function<void(Status)> done) {
  std::size_t bytes = 1;
  for (const Outgoing& message : messages) bytes += message.key.size() + message.value.size() + kMessageOverheadBytes;
  std::unique_lock lock(mutex_);
  if (stopping_ || queued_bytes_ > kQueuedBytesMax) {
    const char* cause = stopping_ ? "the server is stopping" : "too much waits for Kafka";
    lock.unlock();
    return done(Fail(ErrorCode::kOverloaded, "{}; nothing was stored, so try again", cause));
  }
  queued_bytes_ += bytes;
  lock.unlock();

  // The one more keeps it open while its messages are being sent.
  auto* job = new Job{std::move(done), topic, bytes, messages.size() + 1};
  Status outcome;
  std::size_t sent = 0;
  while (sent < messages.size() &&
         (outcome = producer_->Send(topic, messages[sent], std::bit_cast<std::uint64_t>(job))))
    ++sent;
  Settle(job, messages.size() - sent + 1, outcome);
}

void Publisher::Settle(Job* job, std::size_t count, const Status& outcome) {
  {
    const std::lock_guard lock(mutex_);
    if (job->outcome) job->outcome = outcome;
    job->unsettled -= count;
    if (job->unsettled > 0) return;
    queued_bytes_ -= job->bytes;
  }
  const std::unique_ptr<Job> ended(job);
  ended->done(ended->outcome ? Status() : Within("the topic " + Quote(ended->topic), ended->outcome.error()));
}

Status Publisher::PublishAndWait(const std::string& topic, std::span<const Outgoing> messages) {
  return AwaitCallback<Status>([&](const auto& done) { Publish(topic, messages, done); });
}

void Publisher::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  if (poller_.joinable()) poller_.join();
}

}  // namespace manx::kafka
