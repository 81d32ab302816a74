#pragma once

#include <functional>
#include <string>

#include "agent/hotspot/jvm.h"
#include "os/exit_guards.h"

namespace jvmwatch {

// The -XX:*OnOutOfMemoryError flags act before JVMTI posts any event. These hooks intercept libjvm's own calls of
// write, exit, _exit and abort, so the flags keep their values and their order of actions.
//
// `description` is the error's message, or empty under -XX:-DisplayVMOutput.
struct ExitHooks {
  // On the failing thread, in place of `termination`. If it returns, the JVM's call proceeds.
  std::function<void(const std::string& description, const Termination& termination)> on_fatal_exit;
  // On the VM thread at a safepoint, before the first -XX:OnOutOfMemoryError command starts.
  std::function<void(const std::string& description)> on_command_start;
};

// Call once. Throws if libjvm's imports cannot be redirected.
void install_exit_hooks(const Jvm& jvm, ExitHooks hooks);

}  // namespace jvmwatch
