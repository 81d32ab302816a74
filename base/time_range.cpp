#include "base/time_range.h"

#include <algorithm>
#include <array>
#include <format>

#include "base/text.h"
#include "base/units.h"

namespace jvmwatch {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789";
constexpr std::string_view kTimeExamples = "expected an age such as 10m, 2h or 3d, or a time such as 2027-01-07T14:30";

// Consumes lowercase text from its start.
class TimeScanner {
 public:
  explicit TimeScanner(std::string_view text) : rest_(text) {}

  std::string_view get_rest() const { return rest_; }

  bool skip_prefix(std::string_view prefix) {
    const bool is_present = rest_.starts_with(prefix);
    if (is_present) rest_.remove_prefix(prefix.size());
    return is_present;
  }

  std::string_view read_span(std::string_view characters, size_t max_length = std::string_view::npos) {
    const std::string_view span = rest_.substr(0, std::min(rest_.find_first_not_of(characters), max_length));
    rest_.remove_prefix(span.size());
    return span;
  }

  // Returns -1 if there is no digit.
  int read_integer(size_t max_digits) {
    const std::string_view digits = read_span(kDecimalDigits, max_digits);
    return digits.empty() ? -1 : static_cast<int>(parse_leading_number(digits));
  }

  // Reads a decimal point and its digits, as billionths. Returns 0 if there is no point.
  int64_t read_fraction() {
    if (read_span(".,", 1).empty()) return 0;
    std::string digits(read_span(kDecimalDigits));
    digits.resize(9, '0');
    return static_cast<int64_t>(parse_leading_number(digits));
  }

 private:
  std::string_view rest_;
};

std::optional<Duration> find_age_unit(std::string_view name) {
  struct Unit {
    std::string_view names;
    Duration length;
  };
  static constexpr std::array kAgeUnits{Unit{"ms", 1ms},
                                        Unit{"s sec secs second seconds", 1s},
                                        Unit{"m min mins minute minutes", 1min},
                                        Unit{"h hr hrs hour hours", 1h},
                                        Unit{"d day days", 24h},
                                        Unit{"w week weeks", 7 * 24h}};
  for (const Unit& unit : kAgeUnits) {
    if (std::ranges::contains(split(unit.names, ' '), name)) return unit.length;
  }
  return std::nullopt;
}

Result<TimeBound> parse_age(TimeScanner scanner) {
  constexpr Seconds kMaxAge = std::chrono::years(100);
  Duration age{};
  scanner.skip_prefix("-");
  do {
    const int whole = scanner.read_integer(9);
    const double number = whole + static_cast<double>(scanner.read_fraction()) / 1e9;
    scanner.read_span(" ");
    const std::string_view name = scanner.read_span("abcdefghijklmnopqrstuvwxyz");
    if (whole < 0 || name.empty()) return make_error("is not a time; {}", kTimeExamples);
    const std::optional<Duration> unit = find_age_unit(name);
    if (!unit) return make_error("has the unknown unit '{}'; expected s, m (minutes), h, d or w", name);
    if (age + number * Seconds(*unit) > kMaxAge) return make_error("exceeds 100 years");
    age += std::chrono::round<Duration>(number * *unit);
    scanner.read_span(" ");
  } while (!scanner.get_rest().empty() && scanner.get_rest() != "ago");
  return age;
}

Result<Duration> read_time_of_day(TimeScanner& scanner) {
  const int hour = scanner.read_integer(2);
  scanner.skip_prefix(":");
  const int minute = scanner.read_integer(2);
  const bool has_second_separator = scanner.skip_prefix(":");
  const int second = scanner.read_integer(2);
  if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || second > 59 || (has_second_separator && second < 0)) {
    return make_error("has an invalid time of day; expected HH:MM or HH:MM:SS, from 00:00 to 23:59:59");
  }
  const Duration seconds = second < 0 ? 0ns : second * 1s + Duration(scanner.read_fraction());
  return hour * 1h + minute * 1min + seconds;
}

// Returns the offset from UTC.
Result<Duration> parse_zone(std::string_view zone) {
  if (zone == "am" || zone == "pm") return make_error("uses the 12-hour clock; expected a time such as 14:30");
  TimeScanner scanner(zone);
  if (zone == "z") return 0ns;
  if (!scanner.skip_prefix("utc")) scanner.skip_prefix("gmt");
  if (scanner.get_rest().empty()) return 0ns;
  const std::string_view sign = scanner.read_span("+-", 1);
  const int hours = scanner.read_integer(2);
  scanner.skip_prefix(":");
  const int minutes = std::max(scanner.read_integer(2), 0);
  if (sign.empty() || hours < 0 || hours > 14 || minutes > 59 || !scanner.get_rest().empty()) {
    return make_error("has an unknown or ambiguous time zone; expected Z, UTC or an offset such as +01:00");
  }
  return (sign == "-" ? -1 : 1) * (hours * 1h + minutes * 1min);
}

Result<TimeBound> parse_date_time(TimeScanner scanner) {
  const int year = scanner.read_integer(4);
  scanner.read_span("-/.", 1);
  const int month = scanner.read_integer(2);
  scanner.read_span("-/.", 1);
  const int day = scanner.read_integer(2);
  const std::chrono::year_month_day date = std::chrono::year(year) / std::max(month, 0) / std::max(day, 0);
  if (!date.ok() || year < 1970 || year > 2200) {
    return make_error("has an invalid date; expected YYYY-MM-DD, from 1970 to 2200");
  }
  scanner.read_span(" ");
  const bool has_time = scanner.skip_prefix("t") || scanner.get_rest().find_first_of(kDecimalDigits) == 0;
  const Result<Duration> time_of_day = has_time ? read_time_of_day(scanner) : 0ns;
  if (!time_of_day) return std::unexpected(time_of_day.error());
  const Result<Duration> offset = parse_zone(trim_whitespace(scanner.get_rest()));
  if (!offset) return std::unexpected(offset.error());
  return UnixTime(std::chrono::sys_days(date)) + *time_of_day - *offset;
}

Result<TimeBound> parse_lowercase_bound(std::string_view text) {
  const size_t digit_count = text.find_first_not_of(kDecimalDigits);
  if (text.empty()) return make_error("is not a time; {}", kTimeExamples);
  if (digit_count == text.npos) return make_error("has no unit; {}", kTimeExamples);
  const char separator = text[digit_count];
  const bool has_date_separators = separator == '-' || separator == '/' || std::ranges::count(text, '.') > 1;
  if ((digit_count == 4 && has_date_separators) || (digit_count == 8 && separator == 't')) {
    return parse_date_time(TimeScanner(text));
  }
  if (digit_count > 0 && has_date_separators) return make_error("is an ambiguous date; expected YYYY-MM-DD");
  if (separator == ':') return make_error("has no date; expected a time such as 2027-01-07T14:30");
  return parse_age(TimeScanner(text));
}

bool is_before_bound(TimeRange::Instant instant, const TimeBound& bound) {
  const auto* age = std::get_if<Duration>(&bound);
  return age != nullptr ? instant.age > *age : instant.time < std::get<UnixTime>(bound);
}

std::string format_time_bound(const TimeBound& bound) {
  if (const auto* age = std::get_if<Duration>(&bound)) return format_duration(*age) + " before the end";
  return format_utc_seconds(std::chrono::floor<std::chrono::seconds>(std::get<UnixTime>(bound)));
}

template <typename Alternative>
bool holds_bound(const std::optional<TimeBound>& bound) {
  return bound && std::holds_alternative<Alternative>(*bound);
}

}  // namespace

Result<TimeBound> parse_time_bound(std::string_view text) {
  text = trim_whitespace(text);
  return parse_lowercase_bound(to_lowercase(text)).transform_error([&](const std::string& error) {
    return std::format("'{}' {}", text, error);
  });
}

std::string format_utc_seconds(std::chrono::sys_seconds time) {
  const std::chrono::sys_days day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  return std::format("{}-{:02}-{:02} {:02}:{:02}:{:02} UTC", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count());
}

bool TimeRange::is_reversed() const {
  if (!since || !until || since->index() != until->index()) return false;
  return has_age_bound() ? *since <= *until : *since >= *until;
}

bool TimeRange::has_age_bound() const { return holds_bound<Duration>(since) || holds_bound<Duration>(until); }

bool TimeRange::has_wall_clock_bound() const { return holds_bound<UnixTime>(since) || holds_bound<UnixTime>(until); }

bool TimeRange::overlaps(Instant first, Instant last) const {
  if (last.time < first.time) std::swap(first.time, last.time);  // The wall clock was set back
  return (!since || !is_before_bound(last, *since)) && (!until || is_before_bound(first, *until));
}

std::string TimeRange::format() const {
  return (since ? "since " + format_time_bound(*since) : "") + (since && until ? " " : "") +
         (until ? "until " + format_time_bound(*until) : "");
}

}  // namespace jvmwatch
