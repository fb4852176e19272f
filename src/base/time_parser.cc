#include "base/time_parser.h"

#include <cctz/time_zone.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "base/text.h"
#include "base/time_spelling.h"

namespace manx {
namespace {

using std::chrono::sys_days;
using std::chrono::year;

constexpr Time kEarliest = sys_days(year(1900) / 1 / 1);
constexpr Time kLatest = sys_days(year(10'000) / 1 / 1) - Duration(1);
constexpr Time kSpreadsheetEpoch = sys_days(year(1899) / 12 / 30);
// As days these are the years 1982 to 2064; as seconds, a few hours of 1 January 1970.
constexpr std::int64_t kSpreadsheetDaysMin = 30'000;
constexpr std::int64_t kSpreadsheetDaysMax = 60'000;

constexpr std::array<DateOrder, 3> kOrders{DateOrder::kDayMonthYear, DateOrder::kMonthDayYear,
                                           DateOrder::kYearMonthDay};

std::optional<Time> Midnight(int year_number, int month, int day) {
  if (month < 1 || month > 12 || day < 1 || day > 31) return std::nullopt;
  const auto date = year(year_number) / month / day;
  if (!date.ok()) return std::nullopt;
  return sys_days(date);
}

std::optional<Time> MidnightInOrder(const SpelledTime& spelled, DateOrder order) {
  const auto [first, second, third] = spelled.date;
  if (order == DateOrder::kYearMonthDay) {
    if (spelled.date_digits[0] != 2 || spelled.date_digits[2] != 2) return std::nullopt;
    return Midnight(FullYear(first, 2), second, third);
  }
  const int year_number = FullYear(third, spelled.date_digits[2]);
  return order == DateOrder::kDayMonthYear ? Midnight(year_number, second, first)
                                           : Midnight(year_number, first, second);
}

TimeUnit UnitBySize(double number) {
  const double size = std::abs(number);
  if (size < 1e11) return TimeUnit::kSeconds;
  if (size < 1e14) return TimeUnit::kMilliseconds;
  return size < 1e17 ? TimeUnit::kMicroseconds : TimeUnit::kNanoseconds;
}

// `billionths` is the fraction, with the sign of the number. Nullopt outside the years that we cover.
std::optional<Time> CountUnits(std::int64_t whole, std::int64_t billionths, TimeUnit unit) {
  if (unit == TimeUnit::kBySize) unit = UnitBySize(static_cast<double>(whole));
  std::int64_t micros = 0;
  bool overflow = false;
  if (unit == TimeUnit::kSpreadsheetDays) {
    // A fraction of a day is exact only to about a microsecond, so 10:15 must not become 10:14:59.999999.
    const std::int64_t millis = (billionths * 86'400 + 500'000) / 1'000'000;
    overflow = whole < 0 || whole > 10'000'000;
    if (!overflow) micros = Micros(kSpreadsheetEpoch) + (whole * 86'400'000 + millis) * 1000;
  } else if (unit == TimeUnit::kNanoseconds) {
    micros = FloorDivide(whole, 1000);
  } else {
    const std::int64_t scale = unit == TimeUnit::kSeconds ? 1'000'000 : (unit == TimeUnit::kMilliseconds ? 1000 : 1);
    overflow = __builtin_mul_overflow(whole, scale, &micros) ||
               __builtin_add_overflow(micros, billionths * scale / 1'000'000'000, &micros);
  }
  const Time time = TimeFromMicros(micros);
  if (overflow || time < kEarliest || time > kLatest) return std::nullopt;
  return time;
}

struct Number {
  std::int64_t whole = 0;
  std::int64_t billionths = 0;
};

// Through its shortest decimal spelling, so that 0.1 s is 100,000 microseconds and not one fewer.
std::optional<Number> ReadDouble(double value);

std::optional<Number> ReadDecimal(std::string_view text) {
  Number number;
  const char* const start = text.data();
  const char* const end = start + text.size();
  const auto [stop, error] = std::from_chars(start, end, number.whole);
  if (error != std::errc()) return std::nullopt;
  const char* at = stop;
  if (at != end && (*at == '.' || *at == ',')) {
    std::int64_t weight = text.front() == '-' ? -100'000'000 : 100'000'000;
    for (++at; at != end && *at >= '0' && *at <= '9'; ++at, weight /= 10) number.billionths += weight * (*at - '0');
  }
  if (at == end) return number;
  if (*at != 'e' && *at != 'E') return std::nullopt;
  double value = 0;
  const auto scientific = std::from_chars(start, end, value);
  if (scientific.ec != std::errc() || scientific.ptr != end) return std::nullopt;
  return ReadDouble(value);
}

std::optional<Number> ReadDouble(double value) {
  if (!(std::abs(value) < 9e18)) return std::nullopt;
  if (std::abs(value) < 1e-9) return Number{};
  std::array<char, 64> digits{};
  const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), value, std::chars_format::fixed).ptr;
  return ReadDecimal({digits.data(), end});
}

// One attempt to read one text.
class Reading {
 public:
  Reading(std::string_view text, const TimeRules& rules, bool has_settings)
      : text_(text), rules_(rules), has_settings_(has_settings) {}

  [[nodiscard]] Result<Time> Read() const {
    if (const auto number = ReadDecimal(text_)) return FromNumber(*number);
    if (const auto spelled = ReadTimeSpelling(text_)) return FromSpelling(*spelled);
    return InvalidArgument("{} is not a time; write it like 2024-03-25T14:30:00Z, or as a Unix time", Quote(text_));
  }

 private:
  [[nodiscard]] Failure Ambiguous(std::string_view cause, std::string_view rewrite, std::string_view setting) const {
    if (!has_settings_) return InvalidArgument("{} is ambiguous: {}; {}", Quote(text_), cause, rewrite);
    return InvalidArgument("{} is ambiguous: {}; set the stream's {}, or {}", Quote(text_), cause, setting, rewrite);
  }

  [[nodiscard]] Failure OutOfRange() const {
    return InvalidArgument("{} is outside the years 1900 to 9999", Quote(text_));
  }

  // 20240325, 202403251430 or 20240325143000.
  [[nodiscard]] std::optional<SpelledTime> AsPackedDate() const {
    if (text_.size() != 8 && text_.size() != 12 && text_.size() != 14) return std::nullopt;
    if (!text_.starts_with("19") && !text_.starts_with("20")) return std::nullopt;
    const auto spelled = ReadTimeSpelling(fmt::format("{}T{}", text_.substr(0, 8), text_.substr(8)));
    if (!spelled || spelled->order_is_open) return std::nullopt;
    return Midnight(spelled->date[0], spelled->date[1], spelled->date[2]) ? spelled : std::nullopt;
  }

  [[nodiscard]] Result<Time> FromNumber(Number number) const {
    if (rules_.unit == TimeUnit::kBySize) {
      if (number.whole >= kSpreadsheetDaysMin && number.whole < kSpreadsheetDaysMax) {
        return Ambiguous("it may be a spreadsheet's date or Unix seconds in 1970", "write it like 2024-03-25",
                         "time_unit to spreadsheet_days or s");
      }
      if (const auto packed = AsPackedDate()) {
        if (text_.size() != 12) return FromSpelling(*packed);
        return Ambiguous("it may be a date and time or Unix milliseconds", "write it like 2024-03-25 14:30",
                         "time_unit to ms");
      }
    }
    const auto time = CountUnits(number.whole, number.billionths, rules_.unit);
    if (!time) return OutOfRange();
    return rules_.unit == TimeUnit::kSpreadsheetDays ? FromWallClock(*time, number.billionths == 0) : *time;
  }

  [[nodiscard]] Result<Time> FindMidnight(const SpelledTime& spelled) const {
    std::optional<Time> found;
    if (!spelled.order_is_open) {
      found = Midnight(spelled.date[0], spelled.date[1], spelled.date[2]);
    } else if (rules_.date_order != DateOrder::kUnknown) {
      found = MidnightInOrder(spelled, rules_.date_order);
      if (!found) {
        return InvalidArgument("{} is not a date in the order of the others (the stream's date_order)", Quote(text_));
      }
    } else {
      for (const DateOrder order : kOrders) {
        const auto candidate = MidnightInOrder(spelled, order);
        if (found && candidate && *candidate != *found) {
          return Ambiguous(
              fmt::format("it may be {} or {}", FormatTime(*found).substr(0, 10), FormatTime(*candidate).substr(0, 10)),
              "write the year first, in full",
              order == DateOrder::kYearMonthDay ? "date_order to dmy, mdy or ymd"
                                                : "date_order to dmy (day first) or mdy (month first)");
        }
        if (candidate) found = candidate;
        // Wherever dates are written with dots, the day comes before the month.
        if (found && spelled.date_separator == '.') break;
      }
    }
    if (!found) return InvalidArgument("{} is not a date in the calendar", Quote(text_));
    return *found;
  }

  [[nodiscard]] Result<Time> FromSpelling(const SpelledTime& spelled) const {
    MANX_ASSIGN(const Time midnight, FindMidnight(spelled));
    const Time wall = midnight + spelled.time_of_day.value_or(Duration::zero());
    if (wall < kEarliest || wall > kLatest) return OutOfRange();
    if (!spelled.zone_abbreviation.empty()) {
      return Ambiguous("zones share abbreviations", "write an offset such as -05:00",
                       "time_zone and leave the abbreviation out");
    }
    return spelled.offset ? wall - *spelled.offset : FromWallClock(wall, !spelled.time_of_day);
  }

  [[nodiscard]] Result<Time> FromWallClock(Time wall, bool whole_day) const {
    const auto [earlier, later, skipped] = rules_.zone.Find(wall);
    if (earlier == later) return earlier;
    // A day starts at its first instant, even where the clocks change at midnight.
    if (whole_day) return skipped ? later : earlier;
    if (rules_.dst != DstChoice::kRefuse) return rules_.dst == DstChoice::kEarlier ? earlier : later;
    return Ambiguous(fmt::format("the clocks of {} {} it when daylight saving time changes", rules_.zone.name(),
                                 skipped ? "skip" : "repeat"),
                     "write its offset", "dst to earlier or later");
  }

  const std::string_view text_;
  const TimeRules& rules_;
  const bool has_settings_;
};

}  // namespace

struct TimeZone::Rules {
  std::string name;
  cctz::time_zone zone;
};

Result<TimeZone> TimeZone::Named(std::string_view name) {
  TimeZone zone;
  if (EqualsIgnoringCase(name, "UTC")) return zone;
  Rules rules{std::string(name), {}};
  // cctz would also take a file's path, or "localtime" for the machine's own zone.
  const bool plain = !name.empty() && name.front() >= 'A' && name.front() <= 'Z' &&
                     name.find_first_of(std::string_view(".:\0", 3)) == std::string_view::npos;
  if (!plain || !cctz::load_time_zone(rules.name, &rules.zone)) {
    return InvalidArgument("{} is not a known time zone; use an IANA name such as Europe/Paris or UTC", Quote(name));
  }
  zone.rules_ = std::make_shared<const Rules>(std::move(rules));
  return zone;
}

std::string_view TimeZone::name() const { return rules_ ? std::string_view(rules_->name) : "UTC"; }

TimeZone::Instants TimeZone::Find(Time wall) const {
  if (!rules_) return {wall, wall};
  const auto whole = std::chrono::floor<std::chrono::seconds>(wall);
  const auto found = rules_->zone.lookup(cctz::civil_second(1970) + whole.time_since_epoch().count());
  return {std::min(found.pre, found.post) + (wall - whole), std::max(found.pre, found.post) + (wall - whole),
          found.kind == cctz::time_zone::civil_lookup::SKIPPED};
}

Result<Time> ParseTime(std::string_view text) { return Reading(Trim(text), TimeRules{}, false).Read(); }

Result<Time> ParseTime(std::string_view text, const TimeRules& rules) {
  return Reading(Trim(text), rules, true).Read();
}

unsigned PossibleDateOrders(std::string_view text) {
  const auto spelled = ReadTimeSpelling(Trim(text));
  if (!spelled || !spelled->order_is_open) return 0;
  unsigned orders = 0;
  for (const DateOrder order : kOrders) {
    if (MidnightInOrder(*spelled, order)) orders |= static_cast<unsigned>(order);
  }
  return orders;
}

Result<Time> TimeFromNumber(std::int64_t number) {
  if (const auto time = CountUnits(number, 0, TimeUnit::kBySize)) return *time;
  return InvalidArgument("the Unix time {} is outside the years 1900 to 9999", number);
}

Result<Time> TimeFromNumber(double number) {
  if (const auto parts = ReadDouble(number)) {
    if (const auto time = CountUnits(parts->whole, parts->billionths, TimeUnit::kBySize)) return *time;
  }
  return InvalidArgument("the Unix time {} is outside the years 1900 to 9999", number);
}

}  // namespace manx
