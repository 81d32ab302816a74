#include "agent/hotspot/exit_hooks.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "agent/hotspot/oom_flags.h"
#include "agent/runtime/feature_registry.h"
#include "base/text.h"
#include "os/import_table.h"

namespace jvmwatch {
namespace {

// HotSpot prints one of these, followed by the description, before each of its actions.
constexpr std::string_view kExitPrefix = "Terminating due to java.lang.OutOfMemoryError: ";
constexpr std::string_view kCrashPrefix = "Aborting due to java.lang.OutOfMemoryError: ";
constexpr std::string_view kCommandPrefix = "# java.lang.OutOfMemoryError: ";
constexpr std::string_view kCommandStartPrefix = "#   Executing ";

// The JVM acts only on the first error, on one thread at a time, so only `failing_thread_id` is read concurrently.
struct ExitHookState {
  const Jvm& jvm;
  ExitHooks hooks;
  std::atomic<long> failing_thread_id = 0;
  bool is_command_pending = false;
  std::array<char, 128> description{};
}* exit_hook_state = nullptr;

std::atomic<ssize_t (*)(int, const void*, size_t)> original_write;
std::atomic<void (*)(int)> original_exit, original_immediate_exit;
std::atomic<void (*)()> original_abort;

bool store_description(std::string_view text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  auto& buffer = exit_hook_state->description;
  buffer.at(trim_whitespace(text.substr(prefix.size())).copy(buffer.data(), buffer.size() - 1)) = '\0';
  return true;
}

ssize_t intercept_write(int descriptor, const void* bytes, size_t size) {
  ExitHookState& state = *exit_hook_state;
  if (descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO) {
    const std::string_view text(static_cast<const char*>(bytes), size);
    if (store_description(text, kExitPrefix) || store_description(text, kCrashPrefix)) {
      state.failing_thread_id = syscall(SYS_gettid);
    } else if (store_description(text, kCommandPrefix)) {
      state.is_command_pending = true;
    } else if (text.starts_with(kCommandStartPrefix) && std::exchange(state.is_command_pending, false)) {
      run_feature(Feature::kFatalErrors, [&] { state.hooks.on_command_start(state.description.data()); });
    }
  }
  return original_write.load()(descriptor, bytes, size);
}

// System.exit() and Runtime.halt() end on the VM thread, so a Java thread that exits with status 3 has failed.
bool is_silent_oom_exit(const Jvm& jvm, const Termination& termination) {
  void* jni = nullptr;
  return termination.status == kOomExitStatus && !jvm.structs.is_flag_enabled("DisplayVMOutput") &&
         jvm.structs.is_flag_enabled("ExitOnOutOfMemoryError") && jvm.vm->GetEnv(&jni, JNI_VERSION_1_6) == JNI_OK;
}

// The thread ID also excludes a child process, which calls _exit if its exec fails.
void terminate_process(const Termination& termination) {
  ExitHookState& state = *exit_hook_state;
  run_feature(Feature::kFatalErrors, [&] {
    if (state.failing_thread_id == syscall(SYS_gettid) || is_silent_oom_exit(state.jvm, termination)) {
      state.hooks.on_fatal_exit(state.description.data(), termination);
    }
  });
  termination.function(termination.status);
}

}  // namespace

void install_exit_hooks(const Jvm& jvm, ExitHooks hooks) {
  const auto* libjvm = reinterpret_cast<const void*>(jvm.jvmti->functions->GetPhase);
  const ImportSlot write_slot(libjvm, "write"), exit_slot(libjvm, "exit"), immediate_exit_slot(libjvm, "_exit"),
      abort_slot(libjvm, "abort");
  exit_hook_state = new ExitHookState{jvm, std::move(hooks)};
  exit_slot.redirect(original_exit, +[](int status) { terminate_process({original_exit, status}); });
  immediate_exit_slot.redirect(
      original_immediate_exit, +[](int status) { terminate_process({original_immediate_exit, status}); });
  abort_slot.redirect(original_abort, +[] { terminate_process({[](int) { original_abort.load()(); }, 0, true}); });
  write_slot.redirect(original_write, &intercept_write);
}

}  // namespace jvmwatch
