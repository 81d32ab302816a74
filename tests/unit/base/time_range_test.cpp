#include "base/time_range.h"

#include <gmock/gmock.h>

#include <initializer_list>
#include <utility>

namespace jvmwatch {
namespace {

constexpr UnixTime kAfternoon = UnixTime(std::chrono::sys_days(std::chrono::year(2027) / 1 / 7)) + 14h + 30min;

TEST(TimeRange, ParsesAges) {
  for (const char* text : {"90m", "90M", " 90 min\r\n", "1.5h", "1,5h", "1h30m", "1 hour 30 minutes ago", "-5400s"}) {
    EXPECT_EQ(parse_time_bound(text), TimeBound(Duration(90min))) << text;
  }
  EXPECT_EQ(parse_time_bound("3d"), TimeBound(Duration(72h)));
  EXPECT_EQ(parse_time_bound("2w"), TimeBound(Duration(336h)));
}

TEST(TimeRange, ParsesDatesAsUtcUnlessZoneIsGiven) {
  for (const char* text :
       {"2027-01-07T14:30", "2027-01-07 14:30:00", "2027-01-07t14:30:00z", "2027-1-7 14:30 UTC", "2027/01/07 14:30",
        "2027-01-07T15:30:00.000+0100", "2027-01-07 09:00 -05:30", "2027-01-07 16:30 GMT+2", "20270107T143000Z"}) {
    EXPECT_EQ(parse_time_bound(text), TimeBound(kAfternoon)) << text;
  }
  EXPECT_EQ(parse_time_bound("2027-01-07"), TimeBound(kAfternoon - 14h - 30min));
  EXPECT_EQ(parse_time_bound("2027-01-07T14:30:01,25"), TimeBound(kAfternoon + 1250ms));
  EXPECT_EQ(format_utc_seconds(std::chrono::floor<std::chrono::seconds>(kAfternoon)), "2027-01-07 14:30:00 UTC");
}

TEST(TimeRange, NamesCauseOfInvalidTime) {
  const std::initializer_list<std::pair<const char*, const char*>> cases{
      {"10", "no unit"},
      {"", "not a time"},
      {"yesterday", "not a time"},
      {"1h30", "not a time"},
      {"1mo", "unknown unit 'mo'"},
      {"999999999w", "exceeds 100 years"},
      {"14:30", "no date"},
      {"01/02/2027", "ambiguous date"},
      {"7.1.2027 14:30", "ambiguous date"},
      {"2027-02-30", "invalid date"},
      {"9999-01-01", "invalid date"},
      {"2027-01-07 14", "invalid time of day"},
      {"2027-01-07 24:00", "invalid time of day"},
      {"2027-01-07 2:30 pm", "12-hour clock"},
      {"2027-01-07 14:30 CST", "ambiguous time zone"},
  };
  for (const auto& [text, cause] : cases) EXPECT_THAT(parse_time_bound(text).error_or(""), testing::HasSubstr(cause));
}

TEST(TimeRange, IncludesSinceAndExcludesUntil) {
  const TimeRange range{.since = kAfternoon, .until = Duration(10min)};
  EXPECT_TRUE(range.contains({.time = kAfternoon, .age = 10min + 1ns}));
  EXPECT_FALSE(range.contains({.time = kAfternoon - 1ns, .age = 1h}));
  EXPECT_FALSE(range.contains({.time = kAfternoon, .age = 10min}));
  EXPECT_FALSE(range.is_reversed());
  EXPECT_TRUE((TimeRange{.since = Duration(5min), .until = Duration(10min)}.is_reversed()));
}

}  // namespace
}  // namespace jvmwatch
