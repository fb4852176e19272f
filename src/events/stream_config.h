#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/column.h"
#include "base/config_node.h"
#include "base/time.h"
#include "base/time_parser.h"

namespace manx::events {

// The mark before the fraction of a number that is written as text.
enum class DecimalMark { kUnknown, kPoint, kComma };

// One entry of the configuration's `streams`.
struct StreamConfig {
  std::string name;        // Letters, digits, '_' and '-', so it can name a folder.
  std::string time_field;  // Empty: events are stamped on arrival.
  std::string id_field;    // Empty: nothing is dropped as a duplicate.
  Duration id_window = std::chrono::hours(24);
  std::optional<Duration> retention;  // How long after their arrival events stay in the log. By default for ever.
  std::vector<Field> fields;          // In the file's order.

  // The positions in `fields` that some view uses as a key; whoever knows the views fills this in. An event with more
  // than kKeyBytesMax of text in one of them is a bad row.
  std::vector<std::size_t> key_fields;

  TimeRules time_rules;
  DecimalMark decimal = DecimalMark::kUnknown;
  std::vector<std::string> null_values;  // CSV cells that mean null, besides the empty one.
};

Result<std::vector<StreamConfig>> ParseStreams(const ConfigNode& streams);

Status CheckStreamName(std::string_view name);

// The value of a `retention` key, which need not be present.
Result<std::optional<Duration>> ParseRetention(const ConfigNode& node);

// How the configuration spells each value of a setting. The first is the default.
template <typename T>
struct Choice {
  std::string_view name;
  T value;
};
inline constexpr std::array<Choice<DateOrder>, 4> kDateOrders{{{"auto", DateOrder::kUnknown},
                                                               {"dmy", DateOrder::kDayMonthYear},
                                                               {"mdy", DateOrder::kMonthDayYear},
                                                               {"ymd", DateOrder::kYearMonthDay}}};
inline constexpr std::array<Choice<TimeUnit>, 6> kTimeUnits{{{"auto", TimeUnit::kBySize},
                                                             {"s", TimeUnit::kSeconds},
                                                             {"ms", TimeUnit::kMilliseconds},
                                                             {"us", TimeUnit::kMicroseconds},
                                                             {"ns", TimeUnit::kNanoseconds},
                                                             {"spreadsheet_days", TimeUnit::kSpreadsheetDays}}};
inline constexpr std::array<Choice<DstChoice>, 3> kDstChoices{
    {{"refuse", DstChoice::kRefuse}, {"earlier", DstChoice::kEarlier}, {"later", DstChoice::kLater}}};
inline constexpr std::array<Choice<DecimalMark>, 3> kDecimalMarks{
    {{"auto", DecimalMark::kUnknown}, {"point", DecimalMark::kPoint}, {"comma", DecimalMark::kComma}}};

}  // namespace manx::events
