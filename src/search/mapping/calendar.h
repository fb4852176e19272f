// Calendar arithmetic on instants, which are milliseconds since the Unix epoch. Safe to call from any thread.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace manx::search {

// About 31 million years. Arithmetic takes an instant beyond it for this one, so that nothing overflows.
inline constexpr std::int64_t kInstantMax = 1'000'000'000'000'000'000;

// By default UTC. Cheap to copy.
class Zone {
 public:
  Zone() = default;
  // An offset such as "+01:00", or an IANA name. The first use of a name reads a file.
  static Result<Zone> Parse(std::string_view name, Blocking blocking = Blocking::kAllowed);
  static Zone Fixed(std::int64_t offset_millis);

  // The IANA name, or an offset such as "+01:00:00".
  [[nodiscard]] std::string name() const;
  // What the clocks are ahead of UTC, in milliseconds.
  [[nodiscard]] std::int64_t OffsetAt(std::int64_t instant) const;
  // When the clocks show `wall`. A skipped time moves on by the gap's length. Of a repeated one it is the earlier,
  // unless the later has `preferred_offset`.
  [[nodiscard]] std::int64_t InstantOf(std::int64_t wall, std::optional<std::int64_t> preferred_offset = {}) const;

 private:
  struct Rules;

  std::shared_ptr<const Rules> rules_;
  std::int64_t offset_ = 0;
};

enum class DateUnit : std::uint8_t { kSecond, kMinute, kHour, kDay, kWeek, kMonth, kQuarter, kYear };

// The start of the unit that holds `instant`. Weeks start on Monday.
std::int64_t RoundDown(std::int64_t instant, DateUnit unit, const Zone& zone);
// Days and longer units move the calendar and keep the time of day; a day that the month lacks becomes its last.
std::int64_t AddUnits(std::int64_t instant, DateUnit unit, std::int32_t count, const Zone& zone);

struct CivilDay {
  std::int64_t year = 1970;
  int month = 1;
  int day = 1;
};

inline constexpr std::int64_t kDayMillis = 86'400'000;

// Days count from the Unix epoch.
std::int64_t DayNumber(const CivilDay& day);
CivilDay CivilDayOf(std::int64_t day_number);
int DaysInMonth(std::int64_t year, int month);
// 0 for Monday.
int WeekdayOf(std::int64_t day_number);

}  // namespace manx::search
