// For LD_PRELOAD: sets CLOCK_REALTIME back by one day while the file "step" exists in the working directory.
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

extern "C" [[gnu::visibility("default")]] int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const auto result = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  if (result == 0 && clock == CLOCK_REALTIME && access("step", F_OK) == 0) time->tv_sec -= 86'400;
  return result;
}
