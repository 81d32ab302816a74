#include "os/child_memory_limit.h"

#include <fcntl.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <csignal>

namespace jvmwatch {
namespace {

struct GrowthLimit {
  int statm_descriptor;
  int64_t max_anonymous_pages;
  void (*on_exhaustion)();
} growth_limit;

// Async-signal-safe. The first fields of statm are the mapped, resident and file-backed page counts.
int64_t read_anonymous_pages() {
  char text[128];
  const char* end = text + std::max<ssize_t>(pread(growth_limit.statm_descriptor, text, sizeof text, 0), 0);
  int64_t fields[3] = {};
  const char* next = text;
  for (int64_t& field : fields) {
    if (next < end) next = std::from_chars(next, end, field).ptr + 1;
  }
  return fields[1] - fields[2];
}

void check_memory_growth(int /*signal*/) {
  if (read_anonymous_pages() > growth_limit.max_anonymous_pages) growth_limit.on_exhaustion();
}

}  // namespace

void limit_child_memory_growth(int64_t max_growth_bytes, void (*on_exhaustion)()) {
  growth_limit.statm_descriptor = open("/proc/self/statm", O_RDONLY);
  if (growth_limit.statm_descriptor < 0) return;
  growth_limit.max_anonymous_pages = read_anonymous_pages() + max_growth_bytes / getpagesize();
  growth_limit.on_exhaustion = on_exhaustion;

  struct sigaction action{};
  action.sa_handler = check_memory_growth;
  action.sa_flags = SA_RESTART;
  if (sigaction(SIGPROF, &action, nullptr) != 0) return;
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPROF);
  sigprocmask(SIG_UNBLOCK, &signals, nullptr);
  const itimerval timer{.it_interval = {.tv_usec = 1000}, .it_value = {.tv_usec = 1000}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

}  // namespace jvmwatch
