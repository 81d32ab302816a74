#include "os/child_process.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>
#include <vector>

#include "base/error.h"
#include "os/cgroup.h"
#include "os/child_memory.h"
#include "os/child_memory_limit.h"

namespace jvmwatch {

// Shared between the two processes, so that no descriptor is needed.
struct ChildProcess::SharedResultBuffer {
  Outcome outcome;
  bool is_written;
  bool is_ready;
  size_t size;
  char bytes[64 * kMiB];
};

namespace {

constexpr long kCloseRangeSyscall = 436;  // The same on every architecture; missing from headers before Linux 5.9
constexpr Duration kPollInterval = 2ms;
constexpr auto kMaxMemoryCheckInterval = 200ms;
constexpr int64_t kMaxGrowthBytesPerMillisecond = 4 * kMiB;

// Set in the child: stores the outcome and result, and exits.
std::function<void(ChildProcess::Outcome, std::string_view)>* exit_child = nullptr;
bool* child_ready_flag = nullptr;

void close_descriptors(unsigned first, unsigned last) {
  if (first > last || syscall(kCloseRangeSyscall, first, last, 0) == 0) return;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  for (uint64_t fd = first; fd <= last && fd < std::min<rlim_t>(limit.rlim_cur, 1 << 20); ++fd) close(fd);
}

void maximize_oom_score() {
  const int file = open("/proc/self/oom_score_adj", O_WRONLY);
  std::ignore = write(file, "1000", 4);
  close(file);
}

std::optional<Duration> read_cpu_time(pid_t pid) {
  clockid_t clock{};
  timespec value{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &value) != 0) return std::nullopt;
  return std::chrono::seconds(value.tv_sec) + Duration(value.tv_nsec);
}

// The threads share the caller's thread-local storage, which the analysis does not use.
void run_on_raw_threads(unsigned count, const std::function<void(unsigned)>& body) {
  struct Thread {
    const std::function<void(unsigned)>* body;
    unsigned index;
    Buffer<char> stack;
    pid_t is_running;  // The kernel clears it when the thread exits
  };
  constexpr int kFlags =
      CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM | CLONE_CHILD_CLEARTID;
  const auto thread_main = [](void* argument) {
    const auto* thread = static_cast<Thread*>(argument);
    (*thread->body)(thread->index);
    // Before glibc 2.26, returning would terminate the whole process.
    return static_cast<int>(syscall(SYS_exit, 0));
  };
  std::vector<Thread> threads(count - 1);
  for (unsigned index = 1; index < count; ++index) {
    Thread& thread = threads[index - 1] = {&body, index, Buffer<char>(256 * kKiB), 1};
    // Workers take their tasks from a common pool, so a failed clone() loses no work.
    if (clone(thread_main, thread.stack.end(), kFlags, &thread, nullptr, nullptr, &thread.is_running) < 0)
      thread.is_running = 0;
  }
  body(0);
  for (Thread& thread : threads) {
    while (std::atomic_ref(thread.is_running).load() != 0)
      syscall(SYS_futex, &thread.is_running, FUTEX_WAIT, 1, nullptr);
  }
}

}  // namespace

ChildProcess::ChildProcess(std::optional<int64_t> max_memory_bytes) : max_memory_bytes_(max_memory_bytes) {
  void* pages = mmap(nullptr, sizeof(SharedResultBuffer), PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED)
    throw_system_error("cannot map {} bytes for the analysis result", sizeof(SharedResultBuffer));
  result_buffer_ = static_cast<SharedResultBuffer*>(pages);
}

ChildProcess::~ChildProcess() {
  wait_until(MonotonicTime());
  munmap(result_buffer_, sizeof(SharedResultBuffer));
}

void ChildProcess::start(const std::function<std::string()>& work, int descriptor_to_keep) noexcept {
  // The child keeps this mask, so it never runs one of the JVM's handlers: a blocked fault signal kills the process.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  const pid_t parent = getpid();
  const auto child = static_cast<pid_t>(syscall(SYS_clone, 0, 0, 0, 0, 0));
  if (child == 0) run_child(work, parent, descriptor_to_keep);
  status_ = errno;
  pid_ = child;
  is_running_ = child > 0;
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

void ChildProcess::run_child(const std::function<std::string()>& work, pid_t parent, int descriptor_to_keep) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  if (descriptor_to_keep > 0) close_descriptors(0, descriptor_to_keep - 1);
  close_descriptors(descriptor_to_keep + 1, UINT32_MAX);
  maximize_oom_score();
  prctl(PR_SET_DUMPABLE, 0);
  prctl(PR_SET_NAME, "jvmwatch-heap");

  std::function<void(Outcome, std::string_view)> store_and_exit = [this](Outcome outcome, std::string_view text) {
    result_buffer_->outcome = outcome;
    result_buffer_->size = text.copy(result_buffer_->bytes, sizeof result_buffer_->bytes);
    result_buffer_->is_written = true;
    _exit(0);
  };
  exit_child = &store_and_exit;
  child_ready_flag = &result_buffer_->is_ready;
  const auto exit_out_of_memory = [] { (*exit_child)(Outcome::kOutOfMemory, ""); };
  install_child_allocator(exit_out_of_memory);
  if (max_memory_bytes_) limit_child_memory_growth(*max_memory_bytes_, exit_out_of_memory);
  try {
    const std::string result = work();
    if (result.size() > sizeof result_buffer_->bytes)
      throw_error("the analysis result has {} bytes; the limit is {}", result.size(), sizeof result_buffer_->bytes);
    store_and_exit(Outcome::kDone, result);
  } catch (const std::exception& error) {
    store_and_exit(Outcome::kFailed, error.what());
  }
  _exit(1);
}

void ChildProcess::exit_with_outcome(Outcome outcome, std::string_view reason) {
  (*exit_child)(outcome, reason);
  _exit(1);
}

void ChildProcess::signal_ready() { std::atomic_ref(*child_ready_flag).store(true); }

bool ChildProcess::is_ready() const { return std::atomic_ref(result_buffer_->is_ready); }

Workers ChildProcess::create_workers(unsigned count) { return {count, run_on_raw_threads}; }

// Returns nullopt if the child is still running.
std::optional<ChildProcess::Outcome> ChildProcess::reap(int flags) {
  int status = 0;
  pid_t reaped = 0;
  do {
    reaped = waitpid(pid_, &status, __WALL | flags);
  } while (reaped < 0 && errno == EINTR);
  if (reaped == 0) return std::nullopt;
  is_running_ = false;
  status_ = status;
  return result_buffer_->is_written ? result_buffer_->outcome : Outcome::kCrashed;
}

ChildProcess::Outcome ChildProcess::wait_until(MonotonicTime deadline, Duration stall_timeout) noexcept {
  supervise(deadline, stall_timeout, false);
  return outcome_;
}

void ChildProcess::wait_until_ready(MonotonicTime deadline) noexcept {
  supervise(deadline, kDefaultStallTimeout, true);
}

void ChildProcess::supervise(MonotonicTime deadline, Duration stall_timeout, bool should_return_when_ready) noexcept {
  if (!is_running_) return;
  stall_timeout_ = stall_timeout;
  std::optional<Duration> cpu_time = 0s;
  Duration stall_time{};  // Counted in iterations, so that a frozen container does not look like a hung child
  MonotonicTime next_memory_check;
  std::optional<Outcome> kill_reason;
  while (!kill_reason) {
    if (should_return_when_ready && is_ready()) return;
    if (const auto reaped = reap(WNOHANG)) {
      outcome_ = *reaped;
      return;
    }
    const MonotonicTime now = MonotonicClock::now();
    const auto previous_cpu_time = std::exchange(cpu_time, read_cpu_time(pid_));
    stall_time = cpu_time && cpu_time == previous_cpu_time ? stall_time + kPollInterval : 0s;
    if (stall_time > stall_timeout) kill_reason = Outcome::kStalled;
    if (now >= deadline) kill_reason = Outcome::kTimedOut;
    if (now >= next_memory_check) {
      try {
        const int64_t available_bytes = read_memory_headroom().available_bytes - kReserveBytes;
        if (available_bytes < 0) kill_reason = Outcome::kOutOfMemory;
        next_memory_check = now + std::min<std::chrono::milliseconds>(
                                      available_bytes / kMaxGrowthBytesPerMillisecond * 1ms, kMaxMemoryCheckInterval);
      } catch (const std::exception&) {
        kill_reason = Outcome::kOutOfMemory;
      }
    }
    if (!kill_reason) std::this_thread::sleep_for(kPollInterval);
  }
  kill(pid_, SIGKILL);
  outcome_ = reap(0) == Outcome::kDone ? Outcome::kDone : *kill_reason;
}

std::string_view ChildProcess::get_result() const { return {result_buffer_->bytes, result_buffer_->size}; }

std::string ChildProcess::format_error() const {
  switch (outcome_) {
    case Outcome::kNotStarted:
      return "cannot fork: " + std::generic_category().message(status_);
    case Outcome::kCrashed:
      return WIFEXITED(status_) ? std::format("analysis process {} exited with status {}", pid_, WEXITSTATUS(status_))
                                : std::format("analysis process {} killed by signal {}", pid_, WTERMSIG(status_));
    case Outcome::kOutOfMemory:
      return std::format("analysis process {} stopped: out of memory", pid_);
    case Outcome::kStalled:
      return std::format("analysis process {} killed: no CPU progress for {}", pid_, format_duration(stall_timeout_));
    case Outcome::kTimedOut:
      return std::format("analysis process {} killed: deadline exceeded", pid_);
    default:
      return std::string(get_result());
  }
}

}  // namespace jvmwatch
