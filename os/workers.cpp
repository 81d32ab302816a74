#include "os/workers.h"

#include <cmath>
#include <future>
#include <vector>

#include "os/cgroup.h"

namespace jvmwatch {

void Workers::run_on_threads(unsigned count, const std::function<void(unsigned)>& body) {
  std::vector<std::future<void>> futures;
  for (unsigned worker = 1; worker < count; ++worker) {
    try {
      futures.push_back(std::async(std::launch::async, body, worker));
    } catch (const std::system_error&) {
      break;
    }
  }
  body(0);
  for (auto& future : futures) future.get();
}

unsigned choose_worker_count(int max_count) {
  cpu_set_t affinity;
  const int cores = sched_getaffinity(0, sizeof affinity, &affinity) == 0 ? CPU_COUNT(&affinity) : max_count;
  const auto quota = static_cast<int>(std::floor(read_cgroup_stats().cpu_quota.value_or(max_count)));
  return std::max(1, std::min({cores, quota, max_count}));
}

}  // namespace jvmwatch
