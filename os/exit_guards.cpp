#include "os/exit_guards.h"

#include <pthread.h>
#include <sys/time.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>

namespace jvmwatch {
namespace {

constexpr std::array kFaultSignals{SIGSEGV, SIGBUS};

Termination scheduled_termination;
pthread_t scheduling_thread;
std::array<struct sigaction, kFaultSignals.size()> previous_fault_actions;
std::atomic<bool> are_fault_handlers_replaced = false;
std::atomic<bool> has_fault = false;

void set_signal_handler(int signal, void (*handler)(int), struct sigaction* previous = nullptr) {
  struct sigaction action{};
  action.sa_handler = handler;
  sigaction(signal, &action, previous);
}

}  // namespace

void schedule_termination(const Termination& termination, MonotonicTime deadline) {
  scheduled_termination = termination;
  scheduling_thread = pthread_self();
  set_signal_handler(SIGALRM, [](int) {
    if (!scheduled_termination.is_abort) _exit(scheduled_termination.status);
    if (pthread_equal(pthread_self(), scheduling_thread) == 0) terminate_on_scheduling_thread();
    restore_fault_handlers();
    std::abort();
  });
  sigset_t alarm_signal;
  sigemptyset(&alarm_signal);
  sigaddset(&alarm_signal, SIGALRM);
  pthread_sigmask(SIG_UNBLOCK, &alarm_signal, nullptr);
  const Duration delay = std::max<Duration>(deadline - MonotonicClock::now(), 1ms);
  const itimerval timer{.it_value = {.tv_sec = delay / 1s, .tv_usec = delay % 1s / 1us}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

void terminate_on_scheduling_thread() {
  pthread_kill(scheduling_thread, SIGALRM);
  sleep_forever();
}

void suspend_faulting_threads() {
  const auto suspend_thread = [](int) {
    has_fault = true;
    sleep_forever();
  };
  for (size_t i = 0; i < kFaultSignals.size(); ++i) {
    set_signal_handler(kFaultSignals[i], suspend_thread, &previous_fault_actions[i]);
  }
  are_fault_handlers_replaced = true;
}

bool has_suspended_faulting_thread() { return has_fault; }

void restore_fault_handlers() {
  if (!are_fault_handlers_replaced.exchange(false)) return;
  for (size_t i = 0; i < kFaultSignals.size(); ++i) sigaction(kFaultSignals[i], &previous_fault_actions[i], nullptr);
}

}  // namespace jvmwatch
