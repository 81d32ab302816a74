#include "agent/runtime/native_thread.h"

#include <pthread.h>

#include <csignal>
#include <memory>

#include "agent/runtime/feature_registry.h"
#include "base/error.h"
#include "base/units.h"

namespace jvmwatch {
namespace {

constexpr size_t kMaxThreadNameBytes = 15;  // The kernel's limit

thread_local bool on_agent_thread = false;

struct ThreadStart {
  Feature feature;
  std::function<void()> body;
};

void* run_thread(void* argument) {
  const std::unique_ptr<ThreadStart> start(static_cast<ThreadStart*>(argument));
  on_agent_thread = true;
  // Not run_feature(), which would skip the whole thread during a backoff.
  try {
    pthread_setname_np(pthread_self(), format_thread_name(start->feature).substr(0, kMaxThreadNameBytes).c_str());
    start->body();
  } catch (const std::exception& error) {
    get_feature_registry().disable(start->feature, error.what());
  }
  return nullptr;
}

}  // namespace

std::string format_thread_name(Feature feature) { return std::string("jvmwatch-").append(get_feature_name(feature)); }

void start_native_thread(Feature feature, std::function<void()> body) {
  auto start = std::make_unique<ThreadStart>(feature, std::move(body));
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes, kMiB);

  // The new thread inherits this mask: the application's signals go to its own threads, and a write to a closed
  // pipe or past a file size limit is an error, not a signal. Faults must still reach the JVM's handler.
  sigset_t blocked;
  sigset_t previous;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, run_thread, start.get());
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  pthread_attr_destroy(&attributes);
  errno = error;
  if (error != 0) throw_system_error("cannot start a thread for {}", get_feature_name(feature));
  std::ignore = start.release();
}

bool is_agent_thread() { return on_agent_thread; }

}  // namespace jvmwatch
