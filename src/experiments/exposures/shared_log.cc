#include "experiments/exposures/shared_log.h"

#include <map>

#include "kafka/publisher.h"

namespace manx::experiments {
namespace {

constexpr const char* kSequenceHeader = "manx-record";
constexpr std::size_t kPageBytes = std::size_t{4} << 20;

std::string KeyOf(std::uint64_t origin) { return fmt::format("{:016x}", origin); }

Status SendWhole(std::uint64_t origin, storage::Sequence sequence, std::string_view record,
                 const KafkaSender::Emit& emit) {
  return emit({KeyOf(origin), std::string(record), {{kSequenceHeader, std::to_string(sequence)}}});
}

}  // namespace

Result<std::unique_ptr<SharedLog>> SharedLog::Start(const cluster::Topics& topics, const QueuedLog& own,
                                                    storage::FileSystem& files, Metrics& metrics) {
  std::unique_ptr<SharedLog> log(new SharedLog(topics, own));
  MANX_ASSIGN(log->admin_, kafka::Admin::Create(topics.settings));
  const kafka::Settings fixed{{"enable.idempotence", "true"},
                              {"acks", "all"},
                              {"partitioner", "murmur2"},
                              {"allow.auto.create.topics", "false"},
                              {"message.max.bytes", std::to_string(kafka::Publisher::kMessageBytesMax)}};
  const auto prepare = [self = log.get()] { return self->admin_->Ensure(self->topic_, {}); };
  MANX_ASSIGN(log->sender_,
              KafkaSender::Start(
                  {{log->topic_, kafka::Layer({}, topics.settings, fixed)}, own.name(), "cluster", SendWhole, prepare},
                  own, files, metrics));
  return log;
}

Status SharedLog::Scan(std::string_view wanted, const RunVisitor& visit) {
  RowRun room;
  return ForEachRecord([&](std::string_view, std::string_view record) {
    return ReadRecord(record, own_.schema(), wanted, room, visit);
  });
}

Result<storage::Copied> SharedLog::AwaitAndCount(storage::FileSystem& files) {
  while (sender_->confirmed() < own_.end()) {
    const storage::Sequence before = sender_->confirmed();
    if (const Status flushed = Flush(); sender_->confirmed() == before) MANX_TRY(flushed);
  }
  RowRun room;
  const auto count = [&](std::string_view record, std::uint64_t& rows) {
    return ReadRecord(record, own_.schema(), std::nullopt, room, [&](const RowRun& run) {
      rows += run.times.size();
      return Status();
    });
  };
  storage::Copied copied{own_.name()};
  for (storage::LogReader reader(files, own_.folder(), 0); reader.position() < own_.end();) {
    MANX_ASSIGN(const std::string_view record, reader.Next());
    MANX_TRY(count(record, copied.in_folder));
  }
  const std::string own_key = KeyOf(sender_->origin());
  MANX_TRY(ForEachRecord([&](std::string_view origin, std::string_view record) {
    return origin == own_key ? count(record, copied.arrived) : Status();
  }));
  return copied;
}

Status SharedLog::ForEachRecord(const std::function<Status(std::string_view, std::string_view)>& visit) {
  MANX_TRY(admin_->Ensure(topic_, {}));
  MANX_ASSIGN(const kafka::Offsets starts, admin_->Starts(topic_));
  MANX_ASSIGN(const kafka::Offsets ends, admin_->Ends(topic_));
  for (const auto& [partition, end] : ends) {
    if (kafka::OffsetOf(starts, partition) > 0)
      return Fail(ErrorCode::kConflict,
                  "Kafka has dropped the start of the topic {}, so results would be wrong; it must be kept for ever",
                  topic_);
    // By origin. What follows a gap is sent again, after the record that is due.
    std::map<std::string, storage::Sequence> due;
    for (kafka::Offset from = 0; from < end;) {
      MANX_ASSIGN(const kafka::Run run, scanner_.Read(topic_, partition, from, end, kPageBytes));
      for (const kafka::Message& message : run.messages) {
        storage::Sequence& next = due[std::string(message.key())];
        if (message.Header(kSequenceHeader) != std::to_string(next)) continue;
        ++next;
        MANX_TRY(visit(message.key(), message.value()));
      }
      from = run.next;
    }
  }
  return {};
}

}  // namespace manx::experiments
