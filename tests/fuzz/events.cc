// CSV or JSON, in any encoding. The events then go through the log's records and into tiles.
#include <numeric>

#include "events/batch_codec.h"
#include "events/read/text_decoder.h"
#include "events/read/whole_text.h"
#include "features/store_config.h"
#include "features/tiles/evaluator.h"
#include "features/tiles/updater.h"
#include "fuzz/support.h"

namespace manx::fuzz {
namespace {

constexpr std::string_view kRatingsConfig = R"(
streams:
  ratings: {time: timestamp, time_zone: Europe/Paris, fields: {userId: int, rating: float, title: string, seen: bool}}
views:
  all:
    stream: ratings
    key: [userId]
    features:
      count:  {agg: count, where: "rating >= 4.5 or title == 'Up'", windows: [1h, 30d, all]}
      total:  {agg: sum, of: userId, windows: [1d, all]}
      mean:   {agg: avg, of: rating, windows: [1d, all]}
      least:  {agg: min, of: userId, windows: [all]}
      most:   {agg: max, of: rating, windows: [30d]}
      spread: {agg: stddev, of: rating, windows: [all]}
      latest: {agg: last, of: title, windows: [all]}
      titles: {agg: distinct, of: title, windows: [1d, all]}
      median: {agg: quantile, of: rating, q: 0.5, windows: [1d, all]}
      recent: {agg: last_n, of: userId, n: 3, windows: [30d]}
      faded:  {agg: decayed_sum, of: rating, half_life: 1h, windows: [all]}
)";

std::optional<std::string> DecodeInPieces(std::string_view bytes, std::size_t piece_bytes) {
  events::TextDecoder decoder("");
  Buffer text;
  for (std::size_t at = 0; at < bytes.size(); at += piece_bytes) {
    if (!decoder.Decode(bytes.substr(at, piece_bytes), events::Supply::kMore, text)) return std::nullopt;
  }
  if (!decoder.Decode("", events::Supply::kEnd, text)) return std::nullopt;
  return std::string(text.view());
}

// A message quotes as much of the text as has come.
std::string_view BeforeQuote(std::string_view message) { return message.substr(0, message.find('\'')); }

std::string SpellRecords(std::string_view text, const events::ColumnNames& names, std::size_t piece_bytes) {
  events::TextCursor cursor{text};
  const auto reader = events::OpenRecords(cursor, names, {});
  if (!reader) return reader.error().message;
  std::string transcript;
  events::TextRecord record;
  std::string_view coming = std::exchange(cursor.rest, {});
  Buffer arrived;
  do {
    const std::string_view piece =
        coming.substr(0, piece_bytes + (coming.find("\r\n", piece_bytes - 1) == piece_bytes - 1));
    coming.remove_prefix(piece.size());
    arrived = Buffer(fmt::format("{}{}", cursor.rest, piece));
    cursor = {arrived.view(), cursor.line, coming.empty()};
    for (auto next = (*reader)->Next(cursor, record); !next || *next; next = (*reader)->Next(cursor, record)) {
      if (!next) return transcript.append(BeforeQuote(next.error().message));
      transcript += fmt::format("\n{} {}", record.line, BeforeQuote(record.fault));
      if (!record.fault.empty()) continue;
      for (const events::Cell& cell : record.cells) {
        transcript += fmt::format("|{} {}", static_cast<int>(cell.kind), cell.text);
      }
    }
  } while (!coming.empty());
  return transcript;
}

void StoreAndLoad(const events::Batch& batch, const std::vector<Field>& fields) {
  Buffer record;
  events::EncodeBatch(batch, fields, "", record);
  const events::Batch loaded =
      Must(events::DecodeBatch(record.view(), fields, std::vector<bool>(fields.size(), true))).batch;
  MANX_CHECK(loaded.times == batch.times);
  for (std::size_t i = 0; i < fields.size(); ++i) ExpectSame(Spell(loaded.columns[i]), Spell(batch.columns[i]));
}

void Aggregate(const events::Batch& batch, const features::Plan& plan) {
  features::EventCells cells(plan);
  cells.Compute(batch, 0, batch.size());
  std::vector<std::uint32_t> rows(batch.size());
  std::iota(rows.begin(), rows.end(), 0);
  const features::Horizon horizon(plan, kNow);
  features::Updater updater(plan);
  features::EntityRef entity;
  for (const auto part : {std::span(rows).first(rows.size() / 2), std::span(rows).subspan(rows.size() / 2)}) {
    if (part.empty()) continue;
    entity = Must(features::Entity::Load("key", updater.Update("key", entity.get(), cells, part, horizon)->state()));
  }
  std::vector<std::size_t> all;
  std::vector<Column> values;
  for (const features::Feature& feature : plan.features) {
    all.push_back(all.size());
    values.emplace_back(feature.type);
  }
  features::Evaluator(plan, all).AppendExact(entity.get(), horizon, values);
  std::vector<float> row(plan.lane_count);
  features::Evaluator::ForRows(plan).FillRow(entity.get(), horizon, row.data());
}

}  // namespace

bool FuzzEvents(std::string_view input) {
  static const auto config = Must(features::StoreConfig::Parse(Yaml(kRatingsConfig)));
  const events::StreamConfig& stream = config.streams.front();
  static const auto columns = events::EventColumns::Of(stream);

  const std::size_t piece_bytes = 1 + input.size() % 37;
  Buffer storage;
  const auto text = events::DecodeText(input, "", storage);
  ExpectSame(text.value_or("refused"), DecodeInPieces(input, piece_bytes).value_or("refused"));
  if (!text) return false;
  ExpectSame(SpellRecords(*text, columns.names, text->size() + 1), SpellRecords(*text, columns.names, piece_bytes));

  const auto read = events::ReadWholeText(input, stream, {kNow, true}, {.skip_bad_rows = true});
  if (!read || read->batch.size() == 0) return false;
  StoreAndLoad(read->batch, stream.fields);
  Aggregate(read->batch, *config.views.front());
  return true;
}

}  // namespace manx::fuzz
