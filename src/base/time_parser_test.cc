#include "base/time_parser.h"

#include <ctime>
#include <random>

#include "base/testing.h"

namespace manx {
namespace {

using testing::AllOf;
using testing::HasSubstr;

std::string ReadTime(std::string_view text, const TimeRules& rules = {}) {
  const auto time = ParseTime(text, rules);
  return time ? FormatTime(*time) : time.error().message;
}

TEST(TimeParser, AgreesWithStrftimeOnEverySpelling) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 2000; ++round) {
    const auto seconds = static_cast<std::time_t>(400'000'000 + random() % 2'600'000'000);
    std::tm parts{};
    gmtime_r(&seconds, &parts);
    for (const char* format :
         {"%FT%TZ", "%F %T", "%Ft%Tz", "%FT%T.000+00:00", "%F %T+00", "%F %T +0000 UTC", "%Y/%m/%d %T",
          "%Y%m%dT%H%M%SZ", "%Y%m%d%H%M%S", "%d.%m.%Y %T", "%a, %d %b %Y %T GMT", "%a %b %e %T UTC %Y",
          "%a %b %e %T %Y", "%d/%b/%Y:%T +0000", "%B %d, %Y at %I:%M:%S %p", "%d-%b-%y %T", "%A, %e %B %Y, %T",
          "%a %b %d %Y %T GMT+0000 (Coordinated Universal Time)"}) {
      std::array<char, 100> text{};
      ASSERT_GT(std::strftime(text.data(), text.size(), format, &parts), 0U);
      ASSERT_EQ(ReadTime(text.data()), FormatTime(TimeFromMicros(seconds * 1'000'000))) << text.data();
    }
  }
}

TEST(TimeParser, ReadsOffsetsFractionsAndUnits) {
  for (const char* text : {"2024-03-25T15:30:00.25+05:30", "2024-03-25 05:00:00,250-0500", "1711360800.25",
                           "1711360800250", "1711360800250000", "1711360800250000999", "1.71136080025e9",
                           " 2024-03-25T11:00:00.250000999+01:00[Europe/Paris] "}) {
    EXPECT_EQ(ReadTime(text), "2024-03-25T10:00:00.250Z") << text;
  }
  for (const char* text : {"2024-03-25", "20240325", "25 Mar 2024", "March 25th, 2024", "3/25/24 12:00\u202fAM",
                           "25/03/2024", "2024-03-24T24:00", "2024-03-24T23:59:60Z"}) {
    EXPECT_EQ(ReadTime(text), "2024-03-25T00:00:00Z") << text;
  }
  EXPECT_EQ(ReadTime("-1.5"), "1969-12-31T23:59:58.500Z");
  EXPECT_EQ(ReadTime("86400000", {.unit = TimeUnit::kMilliseconds}), "1970-01-02T00:00:00Z");
  EXPECT_EQ(ReadTime("45376.427083333336", {.unit = TimeUnit::kSpreadsheetDays}), "2024-03-25T10:15:00Z");
  EXPECT_EQ(FormatTime(Must(TimeFromNumber(1711360800.1))), "2024-03-25T10:00:00.100Z");
}

TEST(TimeParser, RefusesWhatIsNoTime) {
  for (const char* text : {"", "soon", "2023-02-29", "2024-13-01", "2024-03-25T25:00", "2024-03-25 10", "13/13/2024",
                           "2024-03-25T10:61", "2024-03-25T10:00+99:00", "2024-03-25 13:00 PM", "0001-01-01T00:00:00Z",
                           "1e300", "nan", "99999999999999999999", "2024-03-25T10:00:00Z x", "10:00"}) {
    EXPECT_FALSE(ParseTime(text)) << text;
  }
}

TEST(TimeParser, AnAmbiguousTimeNamesItsSetting) {
  EXPECT_THAT(ReadTime("03/04/2024"), AllOf(HasSubstr("2024-04-03 or 2024-03-04"), HasSubstr("date_order")));
  EXPECT_THAT(ReadTime("25/03/24"), HasSubstr("ymd"));
  EXPECT_THAT(ReadTime("45376"), HasSubstr("time_unit"));
  EXPECT_THAT(ReadTime("2024-03-25 10:00 CST"), HasSubstr("time_zone"));
  EXPECT_EQ(ReadTime("04/04/2024"), "2024-04-04T00:00:00Z");
  EXPECT_EQ(ReadTime("03/04/2024", {.date_order = DateOrder::kDayMonthYear}), "2024-04-03T00:00:00Z");
  EXPECT_EQ(ReadTime("03/04/2024", {.date_order = DateOrder::kMonthDayYear}), "2024-03-04T00:00:00Z");
  EXPECT_THAT(ReadTime("25/03/2024", {.date_order = DateOrder::kMonthDayYear}), HasSubstr("date_order"));
}

TEST(TimeParser, FollowsAZoneThroughItsChanges) {
  TimeRules rules{.zone = Must(TimeZone::Named("America/New_York"))};
  EXPECT_EQ(ReadTime("2024-01-15 12:00:00.5", rules), "2024-01-15T17:00:00.500Z");
  EXPECT_EQ(ReadTime("2024-07-15 12:00", rules), "2024-07-15T16:00:00Z");
  EXPECT_EQ(ReadTime("2024-07-15 12:00Z", rules), "2024-07-15T12:00:00Z");
  EXPECT_THAT(ReadTime("2024-03-10 02:30", rules), AllOf(HasSubstr("skip"), HasSubstr("dst")));
  EXPECT_THAT(ReadTime("2024-11-03 01:30", rules), AllOf(HasSubstr("repeat"), HasSubstr("dst")));
  rules.dst = DstChoice::kEarlier;
  EXPECT_EQ(ReadTime("2024-11-03 01:30", rules), "2024-11-03T05:30:00Z");
  rules.dst = DstChoice::kLater;
  EXPECT_EQ(ReadTime("2024-11-03 01:30", rules), "2024-11-03T06:30:00Z");
  EXPECT_EQ(ReadTime("2024-03-10 02:30", rules), "2024-03-10T07:30:00Z");
  // That day had no midnight there.
  EXPECT_EQ(ReadTime("2018-11-04", {.zone = Must(TimeZone::Named("America/Sao_Paulo"))}), "2018-11-04T03:00:00Z");
  for (const char* name : {"", "localtime", "/etc/localtime", "Europe/../UTC", "Mars/Olympus", "Europe"}) {
    EXPECT_FALSE(TimeZone::Named(name)) << name;
  }
}

}  // namespace
}  // namespace manx
