#include "kafka/reader.h"

#include <algorithm>
#include <utility>

#include "base/logging.h"
#include "base/text.h"

namespace manx::kafka {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kPollWait{50};
constexpr milliseconds kPauseMin{2};
constexpr milliseconds kPauseMax{500};
constexpr milliseconds kCommitInterval{1000};

}  // namespace

Reader::Reader(Settings settings, Options options, Stage& stage, Admin& admin, Metrics& metrics)
    : settings_(std::move(settings)),
      options_(std::move(options)),
      stage_(stage),
      admin_(admin),
      lag_(metrics.GetGauge("manx_kafka_lag_messages", "Unread messages in this node's partitions.",
                            {{"reader", options_.name}})),
      read_(metrics.GetCounter("manx_kafka_read_total", "Messages that were dealt with.", {{"reader", options_.name}})),
      lost_(metrics.GetCounter("manx_kafka_lost_total", "Messages that Kafka dropped before they were read.",
                               {{"reader", options_.name}})),
      failures_(metrics.GetCounter("manx_kafka_failures_total", "Steps that failed, and are tried again.",
                                   {{"reader", options_.name}})),
      complaint_(options_.name) {
  thread_.Start("kafka-reader", [this] { Insist([this] { return Consume(); }); });
}

bool Reader::Insist(const std::function<Status()>& call) {
  for (milliseconds pause = kPauseMin; !thread_.stopping(); pause = std::min(2 * pause, kPauseMax)) {
    const Status done = call();
    if (done) return true;
    if (done.error().code != ErrorCode::kWouldBlock && !thread_.stopping()) {
      failures_.Add();
      complaint_.Note(done);
    }
    ShowLag();
    thread_.Sleep(pause);
  }
  return false;
}

Status Reader::Consume() {
  consumer_ = nullptr;
  places_.clear();
  MANX_ASSIGN(const auto consumer, Consumer::Create(settings_, options_.group));
  MANX_TRY(consumer->Subscribe(options_.topic, [this](Offsets& partitions) {
    if (!Insist([&] { return stage_.Begin(partitions); })) partitions.clear();
    places_ = partitions;
  }));
  const std::shared_ptr<void> forget(nullptr, [this](void*) { consumer_ = nullptr; });
  consumer_ = consumer.get();

  Offsets committed;
  for (auto next_commit = std::chrono::steady_clock::now(); !thread_.stopping(); ShowLag()) {
    MANX_ASSIGN(const Consumer::Polled polled, consumer->Poll(kPollWait, options_.run_bytes, options_.run_messages));
    for (const Run& run : polled.runs) {
      if (!places_.contains(run.partition) || run.next <= places_[run.partition]) continue;
      if (!Insist([&] { return stage_.Take(run); })) return {};
      places_[run.partition] = run.next;
      read_.Add(run.messages.size());
    }
    if (polled.out_of_range && !Insist([this] { return PassGaps(); })) return {};
    if (const auto now = std::chrono::steady_clock::now();
        now >= next_commit && !places_.empty() && places_ != committed) {
      consumer->Commit(options_.topic, committed = places_);
      next_commit = now + kCommitInterval;
    }
  }
  return {};
}

Status Reader::PassGaps() {
  MANX_ASSIGN(const Offsets starts, admin_.Starts(options_.topic));
  MANX_ASSIGN(const Offsets ends, admin_.Ends(options_.topic));
  for (auto& [partition, place] : places_) {
    if (place > OffsetOf(ends, partition)) {
      return Fail(ErrorCode::kCorrupt,
                  "partition {} of the topic {} ends at {}, but was read up to {}; was it deleted and made again?",
                  partition, Quote(options_.topic), OffsetOf(ends, partition), place);
    }
    const Offset start = OffsetOf(starts, partition);
    if (place >= start) continue;
    MANX_TRY(stage_.AllowGap());
    MANX_TRY(stage_.Take({partition, {}, start}));
    if (place > 0 || options_.needs_start) {
      lost_.Add(static_cast<std::uint64_t>(start - place));
      LogWarning("{}: Kafka dropped {} messages of partition {} of {} before they were read; keep the topic for longer",
                 options_.name, start - place, partition, Quote(options_.topic));
    }
    place = start;
  }
  return consumer_->Assign(options_.topic, places_);
}

void Reader::ShowLag() {
  if (consumer_ == nullptr) return;
  Offsets ends;
  for (const auto& [partition, place] : places_) ends[partition] = consumer_->KnownEnd(options_.topic, partition);
  lag_.Set(Distance(places_, ends));
}

}  // namespace manx::kafka
