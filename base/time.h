#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>

// One time point type for each clock, so that mixing two clocks does not compile. Integers appear only in protobuf.
namespace jvmwatch {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;
using Seconds = std::chrono::duration<double>;

template <clockid_t kClockId>
struct PosixClock {
  static std::chrono::time_point<PosixClock, Duration> now() {
    timespec value{};
    clock_gettime(kClockId, &value);
    return std::chrono::time_point<PosixClock, Duration>(std::chrono::seconds(value.tv_sec) + Duration(value.tv_nsec));
  }
};

using MonotonicClock = std::chrono::steady_clock;
using UnixClock = std::chrono::system_clock;
using ProcessCpuClock = PosixClock<CLOCK_PROCESS_CPUTIME_ID>;
using ThreadCpuClock = PosixClock<CLOCK_THREAD_CPUTIME_ID>;
struct UptimeClock;  // Counts from the JVM's start
class MutatorClock;  // Uptime minus GC pauses

using MonotonicTime = std::chrono::time_point<MonotonicClock, Duration>;
using UnixTime = std::chrono::time_point<UnixClock, Duration>;
using ProcessCpuTime = std::chrono::time_point<ProcessCpuClock, Duration>;
using ThreadCpuTime = std::chrono::time_point<ThreadCpuClock, Duration>;
using Uptime = std::chrono::time_point<UptimeClock, Duration>;
using MutatorTime = std::chrono::time_point<MutatorClock, Duration>;

constexpr double to_seconds(Seconds duration) { return duration.count(); }
constexpr Duration to_duration(Seconds duration) { return std::chrono::duration_cast<Duration>(duration); }

// Conversions to and from protobuf's `*_nanos` fields.
constexpr int64_t to_nanos(Duration duration) { return duration.count(); }

template <typename Clock, typename Unit>
constexpr int64_t to_nanos(std::chrono::time_point<Clock, Unit> time) {
  return to_nanos(time.time_since_epoch());
}

template <typename Time = Duration>
constexpr Time from_nanos(int64_t nanos) {
  return Time(Duration(nanos));
}

constexpr timespec to_timespec(Duration duration) {
  return {.tv_sec = duration / 1s, .tv_nsec = to_nanos(duration % 1s)};
}

}  // namespace jvmwatch
