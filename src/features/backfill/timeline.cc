#include "features/backfill/timeline.h"

#include <algorithm>
#include <utility>

#include "base/cell_codec.h"
#include "base/hash.h"

namespace manx::features::backfill {
namespace {

// Makes every time that can be read positive, with a bit to spare.
constexpr std::int64_t kMicrosOffset = std::int64_t{1} << 52;
// What the filter lets through shapes the parts of a replay, so its size must not follow --memory.
constexpr int kFilterBits = 22;

std::size_t FilterPlace(const SortKey& key) { return key.first * 0x9E3779B97F4A7C15 >> (64 - kFilterBits); }

}  // namespace

Timeline::Timeline(const Request::View& view, Room room)
    : view_(view),
      key_is_one_int_(IsOneInt(view.plan->view.key)),
      sorter_(std::move(room)),
      may_have_rows_(std::size_t{1} << kFilterBits) {
  for (const AggregateConfig& aggregate : view.plan->view.aggregates) {
    if (std::ranges::count(earliest_rows_, aggregate.since, &EarliestRow::since) == 0) {
      earliest_rows_.push_back({aggregate.since});
    }
  }
}

// Any key but one int goes by its 128-bit hash, as a server's event ids do.
SortKey Timeline::KeyOf(Key key, Time time, bool is_event) const {
  const Hash128 entity = key_is_one_int_ ? Hash128{key.word, 0} : HashBytes128(key.bytes);
  return {entity.high, entity.low, static_cast<std::uint64_t>(Micros(time) + kMicrosOffset) * 2 + (is_event ? 1 : 0)};
}

Status Timeline::AddRows(const Rows& rows, std::span<const Column* const> key) {
  keys_.Assign(key, 0, rows.times.size());
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    if (keys_[i].bytes.empty()) {
      if (keyless_rows_++ == 0) first_keyless_line_ = rows.lines[i];
      continue;
    }
    const Time time = rows.times[i];
    latest_row_ = std::max(latest_row_, time);
    for (EarliestRow& earliest : earliest_rows_) {
      if (time < earliest.time && time > earliest.since) earliest = {earliest.since, time, rows.lines[i]};
    }
    const std::uint64_t row = rows.first + i;
    const SortKey place = KeyOf(keys_[i], time, false);
    may_have_rows_[FilterPlace(place)] = true;
    MANX_TRY(sorter_.Add(place, BytesOf(row)));
  }
  return {};
}

Status Timeline::AddEvents(const events::Batch& batch) {
  keys_.Assign(KeyColumnsOf(view_.plan->view, batch), 0, batch.size());
  // A loop of its own lets the filter's cache misses overlap.
  std::vector<std::pair<std::size_t, SortKey>> wanted(batch.size());
  std::size_t count = 0;
  for (std::size_t event = 0; event < batch.size(); ++event) {
    if (batch.times[event] >= latest_row_ || keys_[event].bytes.empty()) continue;
    wanted[count] = {event, KeyOf(keys_[event], batch.times[event], true)};
    count += may_have_rows_[FilterPlace(wanted[count].second)] ? 1 : 0;
  }
  for (const auto& [event, place] : std::span(wanted).first(count)) {
    bytes_.Clear();
    for (const std::size_t field : view_.fields) {
      const Column& column = batch.columns[field];
      PutFixed(bytes_, column.IsNull(event));
      if (!column.IsNull(event)) PutCell(bytes_, column, event);
    }
    MANX_TRY(sorter_.Add(place, bytes_.view()));
  }
  return {};
}

Status Timeline::CheckHistory(Time complete_since) const {
  const Plan& plan = *view_.plan;
  for (const std::size_t position : view_.features) {
    const Feature& feature = plan.features[position];
    const Window& window = plan.windows[feature.window];
    const Time since = plan.view.aggregates[feature.aggregate].since;
    const EarliestRow& row = *std::ranges::find(earliest_rows_, since, &EarliestRow::since);
    if (row.time == Time::max()) continue;
    Time start = since;
    if (!window.is_all()) start = std::max(start, Time(std::chrono::minutes(window.Start(row.time))));
    if (plan.view.ttl) start = std::max(start, row.time - *plan.view.ttl);
    if (start >= complete_since) continue;
    return Fail(ErrorCode::kConflict,
                "line {}: at {}, {}:{} needs {}, but retention has left the server's log of {} complete only from {}; "
                "leave out the feature{}, or read the events from files with --events",
                row.line, FormatTime(row.time), plan.view.name, feature.name,
                start == Time::min() ? "every earlier event" : "the events from " + FormatTime(start), plan.view.stream,
                FormatTime(complete_since), window.is_all() && !plan.view.ttl ? "" : " or the early rows");
  }
  return {};
}

Result<Timeline::Item> Timeline::Next(events::Batch& events) {
  MANX_ASSIGN(const SortRecord* record, sorter_.Next());
  if (record == nullptr) return Item{};
  const SortKey& key = record->key;
  Item item{.kind = key.third % 2 == 0 ? Item::Kind::kRow : Item::Kind::kEvent,
            .starts_entity = !previous_ || previous_->first != key.first || previous_->second != key.second,
            .time = TimeFromMicros(static_cast<std::int64_t>(key.third / 2) - kMicrosOffset)};
  previous_ = key;
  ByteReader in(record->bytes);
  if (item.kind == Item::Kind::kRow) {
    item.row = in.Fixed<std::uint64_t>();
    return item;
  }
  item.event_bytes = record->bytes.size();
  events.times.push_back(item.time);
  for (const std::size_t field : view_.fields) {
    in.Fixed<bool>() ? events.columns[field].AppendNull() : ReadCell(in, events.columns[field]);
  }
  return item;
}

}  // namespace manx::features::backfill
