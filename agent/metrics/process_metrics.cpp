#include "agent/metrics/process_metrics.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/time.h"

namespace jvmwatch {

ProcessMetrics::ProcessMetrics()
    : statm_file_(open("/proc/self/statm", O_RDONLY | O_CLOEXEC)),
      fd_directory_(open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {}

std::optional<int64_t> ProcessMetrics::count_open_files() {
  struct stat status{};
  if (fstat(fd_directory_.get(), &status) != 0) return std::nullopt;
  if (status.st_size > 0) return status.st_size;  // Since Linux 6.2, the directory's size is the count
  constexpr Duration kScanBudget = 5ms;
  return fd_counter_.advance_scan(kScanBudget);
}

void ProcessMetrics::collect(v1::Measures& measures, MonotonicTime /*now*/) {
  v1::Process& process = *measures.mutable_sample()->mutable_process();
  process.set_cpu_nanos(to_nanos(ProcessCpuClock::now()));
  if (std::array<char, 128> pages{}; pread(statm_file_.get(), pages.data(), pages.size() - 1, 0) > 0) {
    char* resident = nullptr;
    process.set_virtual_bytes(std::strtoll(pages.data(), &resident, 10) * getpagesize());
    process.set_resident_bytes(std::strtoll(resident, nullptr, 10) * getpagesize());
  }
  if (const auto count = count_open_files()) process.set_open_fds(*count);
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) process.set_max_fds(static_cast<int64_t>(limit.rlim_cur));
}

}  // namespace jvmwatch
