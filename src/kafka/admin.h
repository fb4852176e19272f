#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/time.h"
#include "kafka/offsets.h"
#include "kafka/settings.h"

struct rd_kafka_s;

namespace manx::kafka {

struct TopicShape {
  std::int32_t partitions = 1;
  std::optional<Duration> retention;  // By default for ever.
};

// Asks the brokers about topics. Each call waits a few seconds at most. Safe to call from any thread.
class Admin {
 public:
  // `group` is for Committed(); it is not joined.
  static Result<std::unique_ptr<Admin>> Create(const Settings& settings, const std::string& group = "");
  // Its Ends() lie after the messages of open transactions too, and after those that wait behind them.
  static Result<std::unique_ptr<Admin>> CreateEager(const Settings& settings);
  ~Admin();

  // A topic that exists stays as it is.
  Status Ensure(const std::string& topic, const TopicShape& shape);

  Result<bool> Has(const std::string& topic);

  // Of each partition: its first message, the end of what transactions have settled, and the group's place.
  Result<Offsets> Starts(const std::string& topic);
  Result<Offsets> Ends(const std::string& topic);
  Result<Offsets> Committed(const std::string& topic);

 private:
  explicit Admin(rd_kafka_s* client) : client_(client) {}

  static Result<std::unique_ptr<Admin>> Open(const Settings& settings, Settings fixed);

  // Every partition, at `offset`. kNotFound for a topic that does not exist.
  Result<Offsets> PartitionsOf(const std::string& topic, Offset offset);
  Result<Offsets> Look(const std::string& topic, Offset which);

  rd_kafka_s* const client_;
};

}  // namespace manx::kafka
