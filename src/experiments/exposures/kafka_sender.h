// Copies a log to Kafka, each row at least once.
//
// A thread follows the log, and stores the position before which the brokers have confirmed everything. An outage
// only leaves that position behind. After a restart, or an error that librdkafka does not retry, sending starts there
// again; a message that comes twice has the same `id`.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <thread>

#include "base/metrics.h"
#include "experiments/exposures/exposure_config.h"
#include "experiments/exposures/queued_log.h"
#include "kafka/producer.h"
#include "storage/log_reader.h"

namespace manx::experiments {

class KafkaSender {
 public:
  using Emit = std::function<Status(const kafka::Outgoing&)>;
  struct Destination {
    // A JSON message for each exposure.
    static Destination OfExposures(KafkaConfig config);

    KafkaConfig kafka;
    std::string rows;  // What they are, as a plural.
    std::string name;  // Of the file with the position. The series are manx_ROWS_NAME_*.
    // Makes the messages of one record. `origin` tells this log from every other.
    std::function<Status(std::uint64_t origin, storage::Sequence sequence, std::string_view record, const Emit& emit)>
        convert;
    std::function<Status()> prepare = [] { return Status(); };  // Before each new start.
  };

  // `log` is open, and outlives the sender. No broker needs to be up.
  static Result<std::unique_ptr<KafkaSender>> Start(Destination destination, const QueuedLog& log,
                                                    storage::FileSystem& files, Metrics& metrics);
  // Goes on for up to two seconds if some of the log is unconfirmed.
  ~KafkaSender();

  // Waits, five seconds at most, until the brokers have what the log holds now. Any thread may call it.
  [[nodiscard]] Status Flush() const;
  [[nodiscard]] storage::Sequence confirmed() const { return confirmed_; }
  [[nodiscard]] std::uint64_t origin() const { return origin_; }

 private:
  using Steady = std::chrono::steady_clock;

  KafkaSender(Destination destination, const QueuedLog& log, storage::FileSystem& files, Metrics& metrics);

  Status LoadPosition();
  Status SavePosition();
  Status Connect();

  void Run();
  Status Follow();
  Status SendRecord(storage::LogReader& reader);
  Status SendMessage(const kafka::Outgoing& message, storage::Sequence record);
  Status Poll(std::chrono::milliseconds wait);
  [[nodiscard]] bool Finished() const;

  const Destination destination_;
  const QueuedLog& log_;
  storage::FileSystem& files_;
  Counter& sent_;
  Counter& failures_;
  Gauge& lag_;

  std::uint64_t origin_ = 0;  // Random, and stored: it tells this log's ids from another server's.
  std::atomic<storage::Sequence> confirmed_ = 0;
  storage::Sequence saved_ = 0;
  Steady::time_point next_save_;
  std::deque<std::size_t> unconfirmed_;  // Messages of each record from `confirmed_` on.
  Status delivery_;
  std::unique_ptr<kafka::Producer> producer_;
  std::atomic<Steady::time_point> deadline_{Steady::time_point::max()};
  std::thread thread_;
};

}  // namespace manx::experiments
