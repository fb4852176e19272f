#include "features/cluster/source_log.h"

#include <algorithm>
#include <utility>

#include "base/logging.h"
#include "base/text.h"
#include "events/batch_codec.h"

namespace manx::features {
namespace {

constexpr int kOffsetBits = 44;

storage::Sequence PositionOf(kafka::Partition partition, kafka::Offset offset) {
  return static_cast<storage::Sequence>(partition) << kOffsetBits | static_cast<storage::Sequence>(offset);
}

}  // namespace

Placed Placed::Select(std::span<const std::size_t> rows) const {
  Placed selected{batch.Select(rows)};
  for (const std::size_t row : rows) selected.offsets.push_back(offsets[row]);
  return selected;
}

void Placed::Append(const Placed& other) {
  batch.times.insert(batch.times.end(), other.batch.times.begin(), other.batch.times.end());
  offsets.insert(offsets.end(), other.offsets.begin(), other.offsets.end());
  for (std::size_t field = 0; field < batch.columns.size(); ++field) {
    for (std::size_t row = 0; row < other.offsets.size(); ++row)
      batch.columns[field].AppendFrom(other.batch.columns[field], row);
  }
}

Result<Placed> SourceLog::EventsOf(const kafka::Run& run, std::span<const std::string> key) const {
  std::vector<Written> messages;
  messages.reserve(run.messages.size());
  for (const kafka::Message& message : run.messages)
    messages.push_back(
        {message.offset(), message.value(), ArrivalOf(message), !message.Header(kArrivalHeader).empty()});
  return EventsOf(run.partition, messages, key);
}

Result<Placed> SourceLog::EventsOf(kafka::Partition partition, std::span<const Written> messages,
                                   std::span<const std::string> key) const {
  const events::StreamConfig& stream = *source_.stream;
  if (messages.empty()) return Placed{events::Batch(stream.fields)};
  const auto [first, last] = std::ranges::minmax(messages, {}, &Written::offset);
  MANX_ASSIGN(const kafka::Offsets judged, context_.database->ReadPlaces(source_.name));
  if (kafka::OffsetOf(judged, partition) <= last.offset) return Fail(ErrorCode::kWouldBlock, "the intake is behind");
  MANX_ASSIGN(const auto dropped, context_.database->ReadDropped({source_.name, partition}, first.offset, last.offset));

  MessageReader reader(stream, context_.clock, MessageReader::Reading::kAgain, context_.limits.nesting_max);
  std::vector<kafka::Offset> offsets;
  bool has_warned = false;
  for (const auto& [offset, value, arrival, was_checked] : messages) {
    if (dropped.contains(offset)) continue;
    if (const Status added = reader.Add(value, arrival, was_checked); added) {
      offsets.push_back(offset);
    } else {
      if (!std::exchange(has_warned, true))
        LogWarning(
            "message {} of partition {} of {} is left out, though it was good under an earlier configuration: {}",
            offset, partition, Quote(source_.topic), added.error().message);
      context_.metrics
          .GetCounter("manx_kafka_unreadable_total", "Messages that were good under an earlier configuration.",
                      {{"stream", stream.name}})
          .Add();
    }
  }
  Placed events{std::move(reader).Finish(), std::move(offsets)};
  MANX_ASSIGN(const std::vector<std::size_t> rows, Surviving(partition, events, stream.fields, key));
  if (rows.size() < events.offsets.size()) return events.Select(rows);
  return events;
}

Result<std::vector<std::size_t>> SourceLog::Surviving(kafka::Partition partition, const Placed& events,
                                                      std::span<const Field> fields,
                                                      std::span<const std::string> key) const {
  std::vector<std::size_t> rows;
  if (events.offsets.empty()) return rows;
  MANX_ASSIGN(const Tombstones tombstones,
              context_.database->ReadErasures({source_.name, partition}, std::ranges::min(events.offsets)));
  const std::vector<storage::Sequence> sequences(events.offsets.begin(), events.offsets.end());
  const std::vector<bool> erased = tombstones.Erased(events.batch, fields, sequences, key);
  for (std::size_t row = 0; row < erased.size(); ++row) {
    if (!erased[row]) rows.push_back(row);
  }
  return rows;
}

Result<Time> SourceLog::CompleteSince() const {
  MANX_ASSIGN(const kafka::Offsets starts, context_.admin->Starts(source_.topic));
  MANX_ASSIGN(const kafka::Offsets ends, context_.admin->Ends(source_.topic));
  MANX_ASSIGN(Time since, context_.database->ReadCompleteSince(source_.name));
  for (const auto& [partition, start] : starts) {
    if (start == 0) continue;
    // What was dropped arrived before the first message that is left, or failing that before now.
    Time bound = context_.clock.Now();
    if (const kafka::Offset end = kafka::OffsetOf(ends, partition); start < end) {
      MANX_ASSIGN(const kafka::Run run, context_.scanner->Read(source_.topic, partition, start, end, 1));
      if (!run.messages.empty())
        bound = std::min(bound, ArrivalOf(run.messages.front()) + std::chrono::milliseconds(1));
    }
    since = std::max(since, bound);
  }
  return since;
}

Result<LogPage> SourceLog::ReadPage(storage::Sequence from, storage::Sequence to, std::span<const std::string> key,
                                    std::size_t bytes) const {
  MANX_ASSIGN(const kafka::Offsets judged, context_.database->ReadPlaces(source_.name));
  MANX_ASSIGN(const kafka::Offsets starts, context_.admin->Starts(source_.topic));
  LogPage page{.end = judged.empty() ? 0 : PositionOf(judged.rbegin()->first, judged.rbegin()->second)};
  if (from == 0) {
    MANX_ASSIGN(page.complete_since, CompleteSince());
  }
  page.next = std::max(from, std::min(to, page.end));
  for (const auto& [partition, judged_end] : judged) {
    const storage::Sequence base = PositionOf(partition, 0);
    const storage::Sequence first = std::max(from, PositionOf(partition, kafka::OffsetOf(starts, partition)));
    const storage::Sequence end = std::min(to, PositionOf(partition, judged_end));
    if (first >= end) continue;
    MANX_ASSIGN(const kafka::Run run,
                context_.scanner->Read(source_.topic, partition, static_cast<kafka::Offset>(first - base),
                                       static_cast<kafka::Offset>(end - base), std::max<std::size_t>(bytes, 1)));
    MANX_ASSIGN(const Placed events, EventsOf(run, key));
    Buffer record;
    events::EncodeBatch(events.batch, source_.stream->fields, "", record);
    page.records.emplace_back(record.view());
    page.next = PositionOf(partition, run.next);
    // The end of a busy partition moves on, and must not keep a reader from the others.
    if (run.next == judged_end && partition != judged.rbegin()->first)
      page.next = std::min(to, PositionOf(partition + 1, 0));
    break;
  }
  return page;
}

}  // namespace manx::features
