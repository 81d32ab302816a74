#pragma once

#include <unistd.h>

#include "base/time.h"

// Signal handlers that keep a delayed exit on time and with its status. They replace the application's handlers, so
// they are only for a process that is about to terminate.
namespace jvmwatch {

// A call that ends the process, such as exit(3).
struct Termination {
  void (*function)(int status) = _exit;
  int status = 0;
  bool is_abort = false;
};

// At `deadline`, ends the process with the same status as `termination`, without running exit handlers.
void schedule_termination(const Termination& termination, MonotonicTime deadline);

// Performs the scheduled termination now. PID 1 ignores SIGABRT, so its abort() ends with a fault, and the JVM's crash
// handler ends the process only if that fault is on the thread that crashed first.
[[noreturn]] void terminate_on_scheduling_thread();

// Until restore_fault_handlers(), a thread that receives SIGSEGV or SIGBUS sleeps forever instead of crashing.
void suspend_faulting_threads();
bool has_suspended_faulting_thread();
void restore_fault_handlers();

[[noreturn]] inline void sleep_forever() {
  while (true) pause();
}

}  // namespace jvmwatch
