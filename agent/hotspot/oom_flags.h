#pragma once

#include <optional>
#include <string_view>

#include "agent/hotspot/jvm.h"
#include "os/heap_dump_target.h"

// Reads the -XX:*OnOutOfMemoryError flags. The agent never changes them.
namespace jvmwatch {

constexpr int kOomExitStatus = 3;  // Of -XX:+ExitOnOutOfMemoryError

// Whether -XX:+ExitOnOutOfMemoryError or -XX:+CrashOnOutOfMemoryError is set.
bool has_terminating_oom_flag(const Jvm& jvm);

// Whether -XX:OnOutOfMemoryError has a command that kills this JVM.
bool has_killing_oom_command(const Jvm& jvm);

// Recognizes `kill [SIGNAL] %p` in a list of shell commands. The kernel ignores SIGKILL for the first process of the
// sender's PID namespace.
bool is_kill_command(std::string_view commands, bool is_init_process);

// Both return nullopt without -XX:+HeapDumpOnOutOfMemoryError. These flags can change while the JVM runs.
std::optional<HeapDumpSettings> read_heap_dump_settings(const Jvm& jvm);
std::optional<HeapDumpTarget> find_heap_dump_target(const Jvm& jvm);

// Waits while another thread writes the dump for -XX:+HeapDumpOnOutOfMemoryError, for at most 10 minutes.
void wait_for_heap_dump(const Jvm& jvm);

}  // namespace jvmwatch
