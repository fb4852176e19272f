#include "features/online_values.h"

#include <algorithm>
#include <span>
#include <unordered_set>
#include <utility>

#include "base/text.h"
#include "features/table/reading.h"
#include "features/tiles/latest.h"

namespace manx::features {
namespace {

// Strings and lists have no bound that the request shows, so they are read a slice of rows at a time, and counted.
constexpr std::size_t kSliceRows = 256;
constexpr std::size_t kInlineTextBytesMax = std::size_t{64} << 10;
constexpr std::size_t kTextBytesMax = std::size_t{256} << 20;

Status CheckTextBytes(std::size_t bytes, Blocking blocking) {
  if (bytes > kTextBytesMax) {
    return Fail(ErrorCode::kTooLarge, "one reply holds at most 256 MiB of strings and lists; ask for fewer rows");
  }
  if (bytes > kInlineTextBytesMax && blocking == Blocking::kNever) {
    return Fail(ErrorCode::kWouldBlock, "the strings and lists are long");
  }
  return {};
}

// Returns the bytes of text that it added.
std::size_t AppendRows(const Column& from, std::size_t begin, std::size_t end, Column& to) {
  std::size_t bytes = 0;
  for (std::size_t row = begin; row < end; ++row) {
    to.AppendFrom(from, row);
    if (from.holds_text()) bytes += from.Text(row).size();
  }
  return bytes;
}

// Gives the view's columns for the rows of `key`, and adds their stamps.
Result<std::vector<Column>> ReadRows(const Selection::View& view, std::span<const Column* const> key, Time now,
                                     Blocking blocking, std::vector<OnlineValues::Stamp>& stamps) {
  MANX_ASSIGN(const auto reading, view.source->Read(key, view.features, now, Reading::Wants::kExactValues, blocking));
  const std::optional<Duration> ttl = view.source->plan().view.ttl;
  for (std::size_t row = 0; row < key.front()->size(); ++row) {
    OnlineValues::Stamp& stamp = stamps.emplace_back();
    if (const auto newest = reading->NewestEvent(row)) {
      stamp = {*newest, now < ExpiryOf(*newest, ttl) ? CellStatus::kNullValue : CellStatus::kOutsideMaxAge};
    }
  }
  return reading->Exact(view.features);
}

Result<std::vector<Column>> ReadInSlices(const Selection::View& view, Time now, Blocking blocking,
                                         std::vector<OnlineValues::Stamp>& stamps, std::size_t& text_bytes) {
  std::vector<Column> columns;
  columns.reserve(view.features.size());
  for (const std::size_t feature : view.features) columns.emplace_back(view.source->plan().features[feature].type);
  const std::size_t rows = view.key.front()->size();
  for (std::size_t begin = 0; begin < rows; begin += kSliceRows) {
    const std::size_t end = std::min(begin + kSliceRows, rows);
    std::vector<Column> parts;
    parts.reserve(view.key.size());
    std::vector<const Column*> key;
    for (const Column* whole : view.key) {
      AppendRows(*whole, begin, end, parts.emplace_back(whole->type()));
      key.push_back(&parts.back());
    }
    MANX_ASSIGN(const std::vector<Column> slice, ReadRows(view, key, now, blocking, stamps));
    for (std::size_t i = 0; i < slice.size(); ++i) {
      text_bytes += AppendRows(slice[i], 0, end - begin, columns[i]);
      MANX_TRY(CheckTextBytes(text_bytes, blocking));
    }
  }
  return columns;
}

}  // namespace

Result<OnlineValues> OnlineValues::Read(const Selection& selection, Time now, Blocking blocking) {
  OnlineValues values{.columns = std::vector(selection.outputs.size(), Column(ValueType::kInt))};
  std::size_t text_bytes = 0;
  for (const Selection::View& view : selection.views) {
    std::vector<Stamp>& stamps = values.stamps.emplace_back();
    stamps.reserve(selection.row_count);
    const bool has_text = std::ranges::any_of(
        view.outputs, [&](std::size_t output) { return !IsNumber(selection.outputs[output].feature->type); });
    MANX_ASSIGN(std::vector<Column> columns, has_text ? ReadInSlices(view, now, blocking, stamps, text_bytes)
                                                      : ReadRows(view, view.key, now, blocking, stamps));
    for (std::size_t i = 0; i < columns.size(); ++i) values.columns[view.outputs[i]] = std::move(columns[i]);
  }
  return values;
}

std::size_t OnlineValues::CostOf(const Selection& selection) {
  constexpr std::size_t kCellsPerEntity = 10;  // To find it, and its time.
  return selection.row_count *
         (selection.keys.size() + selection.outputs.size() + kCellsPerEntity * selection.views.size());
}

Result<std::vector<std::string>> ColumnNames(const Selection& selection, bool full_feature_names) {
  std::vector<std::string> names;
  names.reserve(selection.keys.size() + selection.outputs.size());
  for (const Selection::KeyColumn& key : selection.keys) names.push_back(key.name);
  for (const Selection::Output& output : selection.outputs) {
    const std::string& view = selection.views[output.view].source->plan().view.name;
    names.push_back(full_feature_names ? view + "__" + output.feature->name : output.feature->name);
  }
  std::unordered_set<std::string_view> seen;
  for (const std::string& name : names) {
    if (seen.insert(name).second) continue;
    return Fail(ErrorCode::kConflict, "two columns would be named {}; ask for each feature once{}", Quote(name),
                full_feature_names ? "" : ", and set full_feature_names to tell views apart");
  }
  return names;
}

}  // namespace manx::features
