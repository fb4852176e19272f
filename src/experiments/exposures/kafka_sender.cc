#include "experiments/exposures/kafka_sender.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/entropy.h"
#include "base/json_writer.h"
#include "base/logging.h"
#include "base/threads.h"
#include "experiments/exposures/exposure_rows.h"
#include "storage/checked_file.h"

namespace manx::experiments {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr auto kPollWait = milliseconds(50);
constexpr auto kSaveInterval = seconds(1);
constexpr auto kStopTimeout = seconds(2);
constexpr auto kPauseMin = milliseconds(500);
constexpr auto kPauseMax = milliseconds(30'000);
constexpr std::size_t kUnconfirmedRecordsMax = 64;
constexpr auto kBrokerFlushTimeout = seconds(5);
constexpr char kSentVersion = 1;

void WriteMessage(Buffer& out, std::string_view id, const ExposureRun& run, std::size_t row) {
  JsonWriter json(out);
  json.BeginObject().Key("id").String(id).Key("time").String(FormatTime(run.times[row]));
  json.Key("experiment").String(run.experiment).Key("variation").String(run.variation);
  json.Key("attribute").String(run.attribute).Key("unit").String(run.units[row]);
  if (run.phase != 0) json.Key("phase").Int(run.phase - 1);  // From 0, as results count them.
  json.EndObject();
}

std::string SeriesOf(const KafkaSender::Destination& destination, std::string_view ending) {
  return fmt::format("manx_{}_{}_{}", destination.rows, destination.name, ending);
}

}  // namespace

KafkaSender::Destination KafkaSender::Destination::OfExposures(KafkaConfig config) {
  const auto convert = [room = RowRun()](std::uint64_t origin, storage::Sequence sequence, std::string_view record,
                                         const Emit& emit) mutable {
    std::size_t number = 0;
    Buffer message;
    return ReadRecord(record, ExposureSchema(), std::nullopt, room, [&](const RowRun& rows) -> Status {
      const ExposureRun run = AsExposures(rows);
      for (std::size_t row = 0; row < run.units.size(); ++row) {
        message.Clear();
        WriteMessage(message, fmt::format("{:016x}-{}-{}", origin, sequence, number++), run, row);
        MANX_TRY(emit({std::string(run.units[row]), std::string(message.view())}));
      }
      return {};
    });
  };
  return {std::move(config), "exposures", "kafka", convert};
}

KafkaSender::KafkaSender(Destination destination, const QueuedLog& log, storage::FileSystem& files, Metrics& metrics)
    : destination_(std::move(destination)),
      log_(log),
      files_(files),
      sent_(metrics.GetCounter(SeriesOf(destination_, "sent_total"), "Messages that the brokers confirmed.")),
      failures_(metrics.GetCounter(SeriesOf(destination_, "failures_total"), "Times that sending started again.")),
      lag_(metrics.GetGauge(SeriesOf(destination_, "lag_records"), "Records of the log that are not yet confirmed.")) {}

Result<std::unique_ptr<KafkaSender>> KafkaSender::Start(Destination destination, const QueuedLog& log,
                                                        storage::FileSystem& files, Metrics& metrics) {
  std::unique_ptr<KafkaSender> sender(new KafkaSender(std::move(destination), log, files, metrics));
  MANX_TRY(sender->LoadPosition());
  Status made;
  // librdkafka's threads take their priority from the one that starts them.
  std::thread([&] {
    BecomeThread(ThreadKind::kBackground, "kafka");
    made = sender->Connect();
  }).join();
  if (!made) return Within(sender->destination_.name == "kafka" ? "experiments.kafka" : "cluster.kafka", made.error());
  sender->thread_ = std::thread([self = sender.get()] { self->Run(); });
  return sender;
}

KafkaSender::~KafkaSender() {
  deadline_ = Steady::now() + kStopTimeout;
  if (thread_.joinable()) thread_.join();
}

Status KafkaSender::Flush() const {
  const storage::Sequence end = log_.end();
  for (const auto deadline = Steady::now() + kBrokerFlushTimeout; confirmed_ < end;
       std::this_thread::sleep_for(milliseconds(5))) {
    if (Steady::now() >= deadline)
      return Fail(ErrorCode::kUnavailable, "Kafka has not confirmed this node's newest {}", destination_.rows);
  }
  return {};
}

Status KafkaSender::LoadPosition() {
  const storage::Path file = log_.folder() / destination_.name;
  const auto content = storage::ReadChecked(files_, file);
  if (content) {
    ByteReader in(*content);
    if (in.Fixed<char>() != kSentVersion) return Fail(ErrorCode::kCorrupt, "{} is of a newer format", file.string());
    origin_ = in.Fixed<std::uint64_t>();
    const auto position = in.Fixed<storage::Sequence>();
    if (in.Text() == destination_.kafka.topic) confirmed_ = saved_ = position;
    if (position <= log_.end()) return {};
    LogWarning("{} is ahead of its log, so Kafka gets the whole log again, under new ids", file.string());
  } else if (content.error().code != ErrorCode::kNotFound) {
    return Failure(content.error());
  }
  origin_ = FreshRandomBits();
  confirmed_ = 0;
  // Ids must not change with a crash, but a full disk must not keep the server from starting either.
  if (const Status saved = SavePosition(); !saved) LogWarning("{}", saved.error().message);
  return {};
}

Status KafkaSender::SavePosition() {
  next_save_ = Steady::now() + kSaveInterval;
  Buffer content;
  content.Append(kSentVersion);
  PutFixed(content, origin_);
  PutFixed(content, confirmed_.load());
  PutText(content, destination_.kafka.topic);
  MANX_TRY(storage::WriteChecked(files_, log_.folder() / destination_.name, content.view()));
  saved_ = confirmed_;
  return {};
}

Status KafkaSender::Connect() {
  unconfirmed_.clear();
  delivery_ = {};
  const auto delivered = [this](storage::Sequence record, const Status& outcome) {
    if (outcome) {
      --unconfirmed_[record - confirmed_];
      sent_.Add();
    } else if (delivery_) {
      delivery_ = outcome;
    }
  };
  MANX_ASSIGN(producer_, kafka::Producer::Create(destination_.kafka.settings, delivered));
  return {};
}

bool KafkaSender::Finished() const {
  const Steady::time_point deadline = deadline_;
  return deadline != Steady::time_point::max() && (confirmed_ == log_.end() || Steady::now() >= deadline);
}

void KafkaSender::Run() {
  BecomeThread(ThreadKind::kBackground, "kafka");
  for (milliseconds pause = kPauseMin; !Finished(); pause = std::min(2 * pause, kPauseMax)) {
    const storage::Sequence start = confirmed_;
    const Status followed = Follow();
    if (followed || Finished()) break;
    producer_.reset();
    failures_.Add();
    if (confirmed_ > start) pause = kPauseMin;
    LogWarning("{} wait in the log: sending to the topic '{}' failed, and starts again in {}: {}", destination_.rows,
               destination_.kafka.topic, FormatDuration(pause), followed.error().message);
    for (const auto end = Steady::now() + pause; Steady::now() < end && !Finished();) {
      lag_.Set(static_cast<std::int64_t>(log_.end() - confirmed_));
      std::this_thread::sleep_for(kPollWait);
    }
  }
  if (const Status saved = confirmed_ == saved_ ? Status() : SavePosition(); !saved) {
    LogWarning("Kafka will get some {} twice: {}", destination_.rows, saved.error().message);
  }
  if (confirmed_ < log_.end())
    LogWarning("Kafka has not confirmed all {}; the next start sends the rest", destination_.rows);
  producer_.reset();
}

Status KafkaSender::Follow() {
  MANX_TRY(destination_.prepare());
  if (!producer_) MANX_TRY(Connect());
  storage::LogReader reader(files_, log_.folder(), confirmed_);
  while (!Finished()) {
    const bool can_send = reader.position() < log_.end() && unconfirmed_.size() < kUnconfirmedRecordsMax;
    if (can_send) MANX_TRY(SendRecord(reader));
    MANX_TRY(Poll(can_send ? milliseconds(0) : kPollWait));
  }
  return {};
}

Status KafkaSender::SendRecord(storage::LogReader& reader) {
  const storage::Sequence sequence = reader.position();
  MANX_ASSIGN(const std::string_view record, reader.Next());
  unconfirmed_.push_back(1);  // Holds the record open until all its messages have gone.
  MANX_TRY(destination_.convert(origin_, sequence, record,
                                [&](const kafka::Outgoing& message) { return SendMessage(message, sequence); }));
  --unconfirmed_.back();
  return {};
}

Status KafkaSender::SendMessage(const kafka::Outgoing& message, storage::Sequence record) {
  while (true) {
    Status sent = producer_->Send(destination_.kafka.topic, message, record);
    if (sent) ++unconfirmed_.back();
    if (sent || sent.error().code != ErrorCode::kOverloaded || Finished()) return sent;
    MANX_TRY(Poll(kPollWait));
  }
}

Status KafkaSender::Poll(milliseconds wait) {
  producer_->Poll(wait);
  for (; !unconfirmed_.empty() && unconfirmed_.front() == 0; ++confirmed_) unconfirmed_.pop_front();
  lag_.Set(static_cast<std::int64_t>(log_.end() - confirmed_));
  // A position that cannot be saved now costs only repeats after a crash.
  if (confirmed_ != saved_ && Steady::now() >= next_save_) std::ignore = SavePosition();
  return delivery_;
}

}  // namespace manx::experiments
