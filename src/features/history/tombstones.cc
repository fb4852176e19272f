#include "features/history/tombstones.h"

#include <algorithm>
#include <utility>

namespace manx::features {
namespace {

std::size_t PositionOf(std::span<const Field> fields, std::string_view name) {
  return static_cast<std::size_t>(std::ranges::find(fields, name, &Field::name) - fields.begin());
}

// Sets `erased` for each row that a later erasure names. Returns whether there is one. `sequences` has one for each
// row, or one for all.
bool MarkErased(const events::Batch& batch, std::span<const Field> fields, std::span<const storage::Sequence> sequences,
                std::span<const std::string> names, const std::unordered_map<std::string, storage::Sequence>& positions,
                std::vector<bool>& erased) {
  std::vector<const Column*> parts;
  for (const std::string& name : names) {
    const std::size_t field = PositionOf(fields, name);
    if (field == fields.size()) return false;
    parts.push_back(&batch.columns[field]);
  }
  bool any = false;
  Buffer bytes;
  std::string value;
  for (std::size_t row = 0; row < batch.size(); ++row) {
    bytes.Clear();
    Erasure::PutValue(bytes, parts, row);
    const auto found = positions.find(value.assign(bytes.view()));
    if (found != positions.end() && found->second > sequences[std::min(row, sequences.size() - 1)])
      erased[row] = any = true;
  }
  return any;
}

Column WithNulls(const Column& column, const std::vector<bool>& is_null) {
  Column result(column.type());
  for (std::size_t row = 0; row < column.size(); ++row)
    is_null[row] ? result.AppendNull() : result.AppendFrom(column, row);
  return result;
}

Buffer ValueOf(const Column& column, std::size_t row) {
  Buffer value;
  const Column* part = &column;
  Erasure::PutValue(value, {&part, 1}, row);
  return value;
}

}  // namespace

void Tombstones::Add(std::shared_ptr<const Erasure> erasure) {
  Positions& positions = by_names_[erasure->names];
  for (const std::string& value : erasure->values) positions[value] = erasure->position;
  value_counts_[erasure->names.size() > 1 ? 1 : 0] += erasure->values.size();
  erasures_.push_back(std::move(erasure));
}

std::vector<bool> Tombstones::Erased(const events::Batch& batch, std::span<const Field> fields,
                                     std::span<const storage::Sequence> sequences,
                                     std::span<const std::string> key) const {
  std::vector<bool> erased(batch.size());
  for (const auto& [names, positions] : by_names_) {
    if (std::ranges::all_of(names, [&](const std::string& name) { return std::ranges::count(key, name) > 0; }))
      MarkErased(batch, fields, sequences, names, positions, erased);
  }
  return erased;
}

std::optional<events::Batch> Tombstones::Surviving(const events::Batch& batch, std::span<const Field> fields,
                                                   storage::Sequence sequence, std::span<const std::string> key) const {
  if (sequence >= end()) return std::nullopt;
  const std::vector<bool> erased = Erased(batch, fields, {&sequence, 1}, key);
  if (std::find(erased.begin(), erased.end(), true) == erased.end()) return std::nullopt;
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < batch.size(); ++row) {
    if (!erased[row]) rows.push_back(row);
  }
  return batch.Select(rows);
}

std::optional<events::Batch> Tombstones::Blanked(const events::Batch& batch, std::span<const Field> fields,
                                                 storage::Sequence sequence) const {
  std::optional<events::Batch> blanked;
  for (const auto& [names, positions] : by_names_) {
    std::vector<bool> erased(batch.size());
    if (names.size() > 1 || !MarkErased(batch, fields, {&sequence, 1}, names, positions, erased)) continue;
    const std::size_t field = PositionOf(fields, names.front());
    if (!blanked) blanked = batch;
    blanked->columns[field] = WithNulls(batch.columns[field], erased);
    // The field may be the stream's id too.
    for (std::size_t row = 0; row < batch.ids.size(); ++row) {
      erased[row] = erased[row] && ValueOf(batch.ids, row).view() == ValueOf(batch.columns[field], row).view();
    }
    blanked->ids = WithNulls(blanked->ids, erased);
  }
  return blanked;
}

}  // namespace manx::features
