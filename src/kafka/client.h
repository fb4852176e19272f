// What this folder's wrappers of librdkafka share. Other folders do not include it.
#pragma once

#include <librdkafka/rdkafka.h>

#include <functional>
#include <memory>

#include "base/result.h"
#include "kafka/offsets.h"
#include "kafka/settings.h"

namespace manx::kafka {

template <typename T, auto kFree>
struct Freer {
  void operator()(T* pointer) const { kFree(pointer); }
};
template <typename T, auto kFree>
using Owned = std::unique_ptr<T, Freer<T, kFree>>;

using Configuration = Owned<rd_kafka_conf_t, rd_kafka_conf_destroy>;
using PartitionList = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

Result<Configuration> Configure(const Settings& settings);
Result<rd_kafka_t*> OpenClient(rd_kafka_type_t type, Configuration configuration);

// librdkafka joins its threads, and one may be deep in the system's resolver. So `end` gets a second, and is then left
// to finish by itself; it must own all that it uses.
void EndClient(std::function<void()> end);

Failure KafkaError(rd_kafka_resp_err_t error);
// An outage repeats its errors many times a second, and from any of librdkafka's threads.
void WarnSeldom(const char* message);

PartitionList ListOf(const std::string& topic, const Offsets& offsets);

}  // namespace manx::kafka
