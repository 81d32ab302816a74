#include "agent/metrics/load_monitor.h"

#include <algorithm>
#include <cstdlib>

#include "base/time.h"
#include "os/cgroup.h"
#include "os/file.h"

namespace jvmwatch {
namespace {

// The kernel counts in 10 ms ticks, so rounding error would dominate a shorter interval.
constexpr Duration kMinInterval = 1s;

double compute_ratio(double part, double whole) { return std::clamp(part / whole, 0.0, 1.0); }

}  // namespace

LoadMonitor::LoadMonitor(const v1::Run& run)
    : jvm_start_time_(MonotonicClock::now() - (UnixClock::now() - from_nanos<UnixTime>(run.start_unix_nanos()))),
      cpu_quota_(read_cgroup_stats().cpu_quota) {}

LoadMonitor::Reading LoadMonitor::read_cpu_times() const {
  Reading reading{MonotonicClock::now(), ProcessCpuClock::now()};
  if (cpu_quota_) {
    if (const auto cpu_time = read_cgroup_stats().cpu_time) {
      reading.busy = to_seconds(*cpu_time);
      reading.available = to_seconds(reading.time.time_since_epoch()) * *cpu_quota_;
    }
    return reading;
  }
  std::string stat = try_read_file(get_system_path("/proc/stat")).value_or("");
  if (!stat.starts_with("cpu ")) return reading;
  char* next = stat.data() + sizeof "cpu";
  // user, nice, system, idle, iowait, irq, softirq, steal
  for (const bool is_busy : {true, true, true, false, false, true, true, false}) {
    const auto ticks = static_cast<double>(std::strtoll(next, &next, 10));
    reading.available += ticks;
    reading.busy += is_busy ? ticks : 0;
  }
  return reading;
}

void LoadMonitor::collect(v1::Measures& measures) {
  if (MonotonicClock::now() - previous_.time >= kMinInterval || !load_.has_process_cpu_ratio()) {
    const Reading now = read_cpu_times();
    load_.Clear();
    if (measures.processors() > 0) {
      load_.set_process_cpu_ratio(compute_ratio(to_seconds(now.process_cpu_time - previous_.process_cpu_time),
                                                to_seconds(now.time - previous_.time) * measures.processors()));
    }
    if (previous_.available > 0 && now.available > previous_.available) {
      load_.set_system_cpu_ratio(compute_ratio(now.busy - previous_.busy, now.available - previous_.available));
    }
    if (double average = 0; getloadavg(&average, 1) == 1) load_.set_load_average_1m(average);
    previous_ = now;
  }
  load_.set_uptime_nanos(to_nanos(MonotonicClock::now() - jvm_start_time_));
  *measures.mutable_load() = load_;
}

}  // namespace jvmwatch
