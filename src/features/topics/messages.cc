#include "features/topics/messages.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <utility>

#include "base/hash.h"
#include "base/json_writer.h"
#include "base/random.h"
#include "base/text.h"
#include "events/read/json_records.h"
#include "events/read/text_decoder.h"
#include "features/pushed_view_config.h"

namespace manx::features {
namespace {

// Half of what Cassandra takes in one write by default.
constexpr std::size_t kValueBytesMax = std::size_t{8} << 20;

void WriteEvent(const events::Batch& batch, const events::StreamConfig& stream, std::size_t row, Buffer& out) {
  JsonWriter json(out);
  json.BeginObject();
  if (!stream.time_field.empty()) json.Key(stream.time_field).String(FormatTime(batch.times[row]));
  bool has_id = stream.id_field.empty();
  for (std::size_t field = 0; field < stream.fields.size(); ++field) {
    const std::string& name = stream.fields[field].name;
    has_id |= name == stream.id_field;
    if (name != stream.time_field && !batch.columns[field].IsNull(row)) json.Key(name).Cell(batch.columns[field], row);
  }
  if (!has_id && !batch.ids.IsNull(row)) json.Key(stream.id_field).String(batch.ids.Text(row));
  json.EndObject();
}

std::string EntityOf(const events::Batch& batch, const events::StreamConfig& stream, std::size_t row) {
  Buffer text;
  JsonWriter json(text);
  for (const std::size_t field : stream.key_fields) json.Cell(batch.columns[field], row);
  return std::string(text.view());
}

std::optional<Time> StatedArrival(const kafka::Message& message) {
  const std::string_view text = message.Header(kArrivalHeader);
  std::int64_t micros = 0;
  const bool is_read = std::from_chars(text.data(), text.data() + text.size(), micros).ec == std::errc();
  return is_read && Clock::CheckRange(TimeFromMicros(micros)) ? std::optional(TimeFromMicros(micros)) : std::nullopt;
}

}  // namespace

std::string TopicOf(const cluster::Topics& topics, const std::string& stream) {
  if (IsPushStream(stream)) return topics.Own(stream);
  const auto named = topics.by_stream.find(stream);
  return named == topics.by_stream.end() ? stream : named->second;
}

std::string DigestOfBatchKey(std::string_view batch_key) {
  const Hash128 digest = HashBytes128(batch_key);
  return fmt::format("{:016x}{:016x}", digest.high, digest.low);
}

Result<std::vector<kafka::Outgoing>> MessagesOf(const events::Batch& batch, const events::StreamConfig& stream,
                                                std::string_view batch_key) {
  static std::atomic<std::uint64_t> requests = 0;
  const std::string key = batch_key.empty() ? fmt::format("{:08x}", SplitMix(ProcessSeed() + ++requests).Next() >> 32)
                                            : DigestOfBatchKey(batch_key);
  const std::string arrival = std::to_string(Micros(batch.arrival));
  std::vector<kafka::Outgoing> messages;
  messages.reserve(batch.size());
  Buffer value;
  for (std::size_t row = 0; row < batch.size(); ++row, value.Clear()) {
    WriteEvent(batch, stream, row, value);
    if (value.size() > kValueBytesMax)
      return Fail(ErrorCode::kTooLarge, "row {} has over {} bytes as JSON", row, kValueBytesMax);
    messages.push_back({IsPushStream(stream.name) ? EntityOf(batch, stream, row) : key,
                        std::string(value.view()),
                        {{kArrivalHeader, arrival}}});
    if (!batch_key.empty()) messages.back().headers.emplace_back(kBatchRowHeader, fmt::format("{}:{}", key, row));
  }
  return messages;
}

Time ArrivalOf(const kafka::Message& message) { return StatedArrival(message).value_or(message.time()); }

MessageReader::MessageReader(const events::StreamConfig& stream, const Clock& clock, Reading reading,
                             std::size_t nesting_max)
    : stream_(stream),
      now_(events::Arrival::At(clock)),
      reading_(reading),
      nesting_max_(nesting_max),
      columns_(events::EventColumns::Of(stream)),
      survey_("", true, dialect_, stream, columns_, nesting_max),
      builder_(stream, columns_, survey_, now_) {}

Status MessageReader::Add(const kafka::Message& message) {
  const std::optional<Time> stated = StatedArrival(message);
  return Add(message.value(), stated.value_or(message.time()), stated.has_value());
}

Status MessageReader::Add(std::string_view value, Time arrival, bool was_checked) {
  if (value.size() > kValueBytesMax)
    return InvalidArgument("a message may have {} bytes, and this has {}", kValueBytesMax, value.size());
  Buffer converted;
  MANX_ASSIGN(const std::string_view text, events::DecodeText(value, "", converted));
  events::TextCursor cursor{Trim(text)};
  const auto records = events::OpenJsonRecords(columns_.names, nesting_max_);
  MANX_ASSIGN(const bool found, cursor.rest.starts_with('{') ? records->Next(cursor, record_) : false);
  if (!found || (record_.fault.empty() && !Trim(cursor.rest).empty()))
    return InvalidArgument("a message must hold one JSON object");

  const Time after_arrival = arrival + Duration(1);
  const Time now = was_checked ? std::max(now_.now, after_arrival) : now_.now;
  if (stream_.time_field.empty()) {
    builder_.SetArrival(events::Arrival{std::min(now, after_arrival)});
  } else {
    builder_.SetArrival(reading_ == Reading::kFirst ? std::optional(events::Arrival{now, now_.pinned}) : std::nullopt);
  }
  return builder_.Add(record_);
}

events::Batch MessageReader::Finish() && {
  events::Batch batch = std::move(builder_).Finish();
  batch.arrival = now_.now - Duration(1);
  // An event from a pinned clock that was further on keeps its time, unless it is to be stored here.
  if (now_.pinned && reading_ == Reading::kAgain) return batch;
  for (Time& time : batch.times) time = std::min(time, batch.arrival);
  return batch;
}

}  // namespace manx::features
