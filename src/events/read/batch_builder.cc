#include "events/read/batch_builder.h"

#include "base/key_column.h"
#include "base/text.h"

namespace manx::events {
namespace {

// A time that `fields` lists too has one value, however it was spelled.
void AppendTime(Time time, Column& column) {
  if (column.type() == ValueType::kString) {
    column.AppendText(FormatTime(time));
  } else if (column.type() == ValueType::kFloat) {
    column.AppendFloat(static_cast<double>(Micros(time)) / 1e6);
  } else {
    column.AppendInt(UnixSeconds(time));
  }
}

}  // namespace

BatchBuilder::BatchBuilder(const StreamConfig& stream, const EventColumns& columns, Survey& survey,
                           std::optional<Arrival> arrival)
    : stream_(stream), columns_(columns), converter_(stream, survey), batch_(stream.fields) {
  SetArrival(arrival);
}

void BatchBuilder::SetArrival(std::optional<Arrival> arrival) {
  arrival_ = arrival;
  batch_.arrival = arrival ? arrival->now - Duration(1) : Time::max();
}

void BatchBuilder::Reserve(std::size_t events) {
  batch_.times.reserve(events);
  if (columns_.id) batch_.ids.Reserve(events);
  for (Column& column : batch_.columns) column.Reserve(events);
}

void BatchBuilder::Truncate(std::size_t events) {
  batch_.times.resize(events);
  batch_.ids.Truncate(events);
  for (Column& column : batch_.columns) column.Truncate(events);
}

Failure BatchBuilder::InColumn(std::size_t column, const Error& error) const {
  return InvalidArgument("field {}: {}", Quote(columns_.names[column]), error.message);
}

Status BatchBuilder::Add(const TextRecord& record) {
  const Status added = record.fault.empty() ? AddCells(record) : InvalidArgument("{}", record.fault);
  if (added) return {};
  Truncate(batch_.size());
  // A whole array is often one line.
  return record.item == 0 ? added : Within(fmt::format("item {}", record.item), added.error());
}

Status BatchBuilder::AddCells(const TextRecord& record) {
  Time time = batch_.arrival;
  if (columns_.time) {
    const auto read = ReadTime(record.cells[*columns_.time]);
    if (!read) return InColumn(*columns_.time, read.error());
    time = *read;
  }
  for (std::size_t field = 0; field < batch_.columns.size(); ++field) {
    if (field == columns_.time) {
      AppendTime(time, batch_.columns[field]);
    } else if (const Status status = converter_.Append(record.cells[field], field, batch_.columns[field]); !status) {
      return InColumn(field, status.error());
    }
  }
  for (const std::size_t field : stream_.key_fields) {
    const Column& column = batch_.columns[field];
    if (column.type() != ValueType::kString || column.Text(batch_.size()).size() <= kKeyBytesMax) continue;
    return InvalidArgument("field {}: {} is longer than the {} bytes that a key may have", Quote(columns_.names[field]),
                           Quote(column.Text(batch_.size())), kKeyBytesMax);
  }
  if (columns_.id) {
    if (const Status status = AddId(record.cells[*columns_.id]); !status) return InColumn(*columns_.id, status.error());
  }
  batch_.times.push_back(time);
  return {};
}

Result<Time> BatchBuilder::ReadTime(const Cell& cell) {
  if (converter_.IsNull(cell) || cell.text.empty()) return InvalidArgument("the event's time is missing");
  MANX_ASSIGN(const Time time, converter_.ToTime(cell));
  if (time <= batch_.arrival) return time;
  if (!arrival_->pinned && time - arrival_->now <= kAheadMax) return batch_.arrival;
  if (arrival_->pinned) {
    return InvalidArgument("{} is in the future: it is not before {}, where --now holds the clock", FormatTime(time),
                           FormatTime(arrival_->now));
  }
  return InvalidArgument("{} is in the future: over a minute after the server's {}; check the sender's clock and zone",
                         FormatTime(time), FormatTime(arrival_->now));
}

// Ids compare as text, so 7, 7.0 and "7" are one, and an integer may have any number of digits.
Status BatchBuilder::AddId(const Cell& cell) {
  if (converter_.IsNull(cell) || cell.text.empty()) {
    batch_.ids.AppendNull();
    return {};
  }
  const std::size_t column = *columns_.id;
  if (column < batch_.columns.size() && batch_.columns[column].type() == ValueType::kInt) {
    const Column& ints = batch_.columns[column];
    ints.IsNull(batch_.size()) ? batch_.ids.AppendNull() : batch_.ids.AppendText(std::to_string(ints.ints().back()));
    return {};
  }
  if (cell.text.size() > kIdBytesMax) {
    return InvalidArgument("{} is longer than the {} bytes that an id may have", Quote(cell.text), kIdBytesMax);
  }
  Cell id = cell;
  // An id that is also a string field keeps that field's spelling.
  const bool listed = column < batch_.columns.size();
  if (!listed && id.kind == Cell::Kind::kNumber && id.text.ends_with(".0")) id.text.remove_suffix(2);
  return CellConverter::AppendText(id, batch_.ids);
}

}  // namespace manx::events
