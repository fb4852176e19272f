// Times and spans: those of events and the configuration, and those of search.
#include "base/time_parser.h"
#include "fuzz/support.h"
#include "search/mapping/values.h"

namespace manx::fuzz {
namespace {

bool RunEventTime(std::string_view text) {
  static const TimeZone zone = Must(TimeZone::Named("America/New_York"));
  bool parsed = false;
  for (const TimeRules& rules : {TimeRules(),
                                 {zone, DateOrder::kDayMonthYear, TimeUnit::kSpreadsheetDays},
                                 {zone, DateOrder::kMonthDayYear, TimeUnit::kSeconds, DstChoice::kLater},
                                 {{}, DateOrder::kYearMonthDay, TimeUnit::kNanoseconds}}) {
    const auto time = ParseTime(text, rules);
    if (time) MANX_CHECK(ParseTime(FormatTime(*time)) == *time);
    parsed = parsed || time;
  }
  PossibleDateOrders(text);
  return parsed;
}

bool RunDuration(std::string_view text) {
  const auto duration = ParseDuration(text);
  if (duration) MANX_CHECK(ParseDuration(FormatDuration(*duration)) == *duration);
  return duration.has_value();
}

// A zone, a format and a date, a line each.
bool RunSearchDate(std::string_view input) {
  const auto zone = search::Zone::Parse(TakeLine(input));
  const auto format = search::DateFormat::Parse(TakeLine(input));
  if (!zone || !format) return false;
  bool parsed = false;
  for (const bool round_up : {false, true}) {
    const auto instant = search::ReadDateMath(input, *format, {Micros(kNow) / 1000, *zone}, round_up);
    if (!instant) continue;
    parsed = true;
    std::ignore = format->Read(format->Write(*instant, *zone), *zone);
  }
  return parsed;
}

}  // namespace

bool FuzzTimes(std::string_view input) {
  return RunNamed(input, {{"time", RunEventTime}, {"duration", RunDuration}, {"search", RunSearchDate}});
}

}  // namespace manx::fuzz
