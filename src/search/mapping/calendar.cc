#include "search/mapping/calendar.h"

#include <cctz/time_zone.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>

#include "base/text.h"
#include "base/time.h"
#include "search/fault.h"

namespace manx::search {
namespace {

constexpr std::int64_t kHourMillis = 3'600'000;
constexpr cctz::civil_second kEpoch(1970);

std::int64_t Clamped(std::int64_t instant) { return std::clamp(instant, -kInstantMax, kInstantMax); }

// "+1", "+01", "+0100", "+01:00" or "+01:00:00".
std::optional<std::int64_t> ReadOffset(std::string_view text) {
  if (text.size() < 2 || (text[0] != '+' && text[0] != '-')) return {};
  std::string digits(text.substr(1));
  if (digits.size() == 1) digits.insert(0, "0");
  if (digits.size() == 8 && digits[5] == ':') digits.erase(5, 1);
  if (digits.size() >= 5 && digits[2] == ':') digits.erase(2, 1);
  if (digits.size() % 2 != 0 || digits.size() > 6 || digits.find_first_not_of("0123456789") != digits.npos) return {};
  digits.resize(6, '0');
  std::int64_t seconds = 0;
  for (std::size_t at = 0; at < 6; at += 2) {
    if (digits[at] > '5') return {};
    seconds = seconds * 60 + (digits[at] - '0') * 10 + (digits[at + 1] - '0');
  }
  if (seconds * 1000 > 18 * kHourMillis) return {};
  return (text[0] == '-' ? -seconds : seconds) * 1000;
}

// The library takes a name for a path, and remembers every name that it has tried.
bool MayBeZoneName(std::string_view name) {
  return !name.empty() && name.size() <= 40 && name[0] >= 'A' && name[0] <= 'Z' &&
         std::ranges::all_of(
             name, [](char c) { return IsIdentifier(std::string{'_', c}) || c == '/' || c == '-' || c == '+'; }) &&
         name.find("//") == name.npos;
}

std::int64_t MillisOf(DateUnit unit) {
  return unit == DateUnit::kSecond ? 1000 : unit == DateUnit::kMinute ? 60'000 : kHourMillis;
}

}  // namespace

struct Zone::Rules {
  cctz::time_zone zone;
};

Result<Zone> Zone::Parse(std::string_view name, Blocking blocking) {
  std::string_view offset = name;
  if (name.starts_with("UTC") || name.starts_with("GMT")) offset.remove_prefix(3);
  if (name == "Z" || (offset.empty() && !name.empty())) return Zone();
  if (const auto millis = ReadOffset(offset)) return Fixed(*millis);

  static std::mutex mutex;
  static std::map<std::string, Zone, std::less<>> loaded;  // The zone database bounds it.
  if (const std::lock_guard lock(mutex); loaded.contains(name)) return loaded.find(name)->second;
  cctz::time_zone rules;
  if (MayBeZoneName(name) && blocking == Blocking::kNever) return Fail(ErrorCode::kWouldBlock, "reads a time zone");
  std::error_code ignored;
  if (!MayBeZoneName(name) || !std::filesystem::is_regular_file("/usr/share/zoneinfo/" + std::string(name), ignored) ||
      !cctz::load_time_zone(std::string(name), &rules)) {
    return Refuse(kIllegalArgument, "unknown time zone {}; use an offset such as +01:00, or an IANA name", Quote(name));
  }
  Zone zone;
  zone.rules_ = std::make_shared<const Rules>(Rules{rules});
  const std::lock_guard lock(mutex);
  return loaded.emplace(name, zone).first->second;
}

Zone Zone::Fixed(std::int64_t offset_millis) {
  Zone zone;
  zone.offset_ = offset_millis;
  return zone;
}

std::string Zone::name() const {
  if (rules_) return rules_->zone.name();
  const std::int64_t seconds = std::abs(offset_) / 1000;
  return fmt::format("{}{:02}:{:02}:{:02}", offset_ < 0 ? '-' : '+', seconds / 3600, seconds / 60 % 60, seconds % 60);
}

std::int64_t Zone::OffsetAt(std::int64_t instant) const {
  if (!rules_) return offset_;
  const cctz::time_point<cctz::seconds> time{cctz::seconds(FloorDivide(instant, 1000))};
  return std::int64_t{rules_->zone.lookup(time).offset} * 1000;
}

std::int64_t Zone::InstantOf(std::int64_t wall, std::optional<std::int64_t> preferred_offset) const {
  if (!rules_) return wall - offset_;
  const std::int64_t seconds = FloorDivide(wall, 1000);
  const auto found = rules_->zone.lookup(kEpoch + seconds);
  const std::int64_t later = found.post.time_since_epoch().count();
  const bool takes_later = found.kind == found.REPEATED && preferred_offset == (seconds - later) * 1000;
  return (takes_later ? later : found.pre.time_since_epoch().count()) * 1000 + (wall - seconds * 1000);
}

std::int64_t RoundDown(std::int64_t instant, DateUnit unit, const Zone& zone) {
  const std::int64_t offset = zone.OffsetAt(Clamped(instant));
  const std::int64_t wall = Clamped(instant) + offset;
  if (unit < DateUnit::kDay) return zone.InstantOf(FloorDivide(wall, MillisOf(unit)) * MillisOf(unit), offset);
  std::int64_t day_number = FloorDivide(wall, kDayMillis);
  if (unit == DateUnit::kWeek) day_number -= WeekdayOf(day_number);
  if (unit >= DateUnit::kMonth) {
    const CivilDay day = CivilDayOf(day_number);
    const int months = unit == DateUnit::kMonth ? 1 : unit == DateUnit::kQuarter ? 3 : 12;
    day_number = DayNumber({day.year, (day.month - 1) / months * months + 1, 1});
  }
  return zone.InstantOf(day_number * kDayMillis);
}

std::int64_t AddUnits(std::int64_t instant, DateUnit unit, std::int32_t count, const Zone& zone) {
  instant = Clamped(instant);
  if (unit < DateUnit::kDay) return Clamped(instant + count * MillisOf(unit));
  const std::int64_t offset = zone.OffsetAt(instant);
  const std::int64_t from = FloorDivide(instant + offset, kDayMillis);
  std::int64_t to = from + std::int64_t{count} * (unit == DateUnit::kWeek ? 7 : 1);
  if (unit >= DateUnit::kMonth) {
    const CivilDay day = CivilDayOf(from);
    const std::int64_t step = unit == DateUnit::kMonth ? 1 : unit == DateUnit::kQuarter ? 3 : 12;
    const std::int64_t months = day.year * 12 + day.month - 1 + step * count;
    const std::int64_t year = FloorDivide(months, 12);
    const int month = static_cast<int>(months - year * 12) + 1;
    to = DayNumber({year, month, std::min(day.day, DaysInMonth(year, month))});
  }
  to = std::clamp(to, -kInstantMax / kDayMillis, kInstantMax / kDayMillis);
  return zone.InstantOf(instant + offset + (to - from) * kDayMillis, offset);
}

std::int64_t DayNumber(const CivilDay& day) {
  return cctz::civil_day(day.year, day.month, day.day) - cctz::civil_day(kEpoch);
}

CivilDay CivilDayOf(std::int64_t day_number) {
  const cctz::civil_day day = cctz::civil_day(kEpoch) + day_number;
  return {day.year(), day.month(), day.day()};
}

int DaysInMonth(std::int64_t year, int month) {
  if (month == 2) return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
  return month == 4 || month == 6 || month == 9 || month == 11 ? 30 : 31;
}

int WeekdayOf(std::int64_t day_number) { return static_cast<int>(day_number + 3 - FloorDivide(day_number + 3, 7) * 7); }

}  // namespace manx::search
