#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/error.h"
#include "base/time.h"

namespace jvmwatch {

// An age, or a wall-clock time. An age is the time before the end of a recording or log, so that it also selects from
// a run that ended long ago. It is measured in uptime where that is known, so steps of the wall clock do not affect it.
using TimeBound = std::variant<Duration, UnixTime>;

// Parses an age ("10m", "1h30m", "3 days ago") or an ISO 8601 date with an optional time and zone
// ("2027-01-07 14:30", "2027-01-07T14:30:15.250+01:00"). A time without a zone is UTC.
Result<TimeBound> parse_time_bound(std::string_view text);

// If the wall clock and the uptime diverge by more, the clock was set.
constexpr Duration kMaxClockError = 1s;

// "2027-01-07 14:30:15 UTC". Does not call gmtime_r(), whose lock a stopped thread may hold.
std::string format_utc_seconds(std::chrono::sys_seconds time);

// The values of --since and --until. `since` is inclusive and `until` exclusive.
struct TimeRange {
  // An instant on both clocks. A member may have any value if no bound of its type is set.
  struct Instant {
    UnixTime time;
    Duration age;
  };

  bool is_bounded() const { return since || until; }
  bool is_reversed() const;  // Also if the bounds are equal. False if their types differ
  bool has_age_bound() const;
  bool has_wall_clock_bound() const;

  bool contains(Instant instant) const { return overlaps(instant, instant); }
  // Whether any instant from `first` to `last`, both inclusive, is in the range.
  bool overlaps(Instant first, Instant last) const;

  // "since 2027-01-07 14:30:00 UTC until 10 min 0 s before the end", for messages.
  std::string format() const;

  std::optional<TimeBound> since, until;
};

}  // namespace jvmwatch
