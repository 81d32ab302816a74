#pragma once

#include <cstdint>
#include <optional>

// Tests of this process's memory that cannot fault. Each is one system call that libc itself depends on, so no seccomp
// policy denies it. They are async-signal-safe, and change errno.
namespace jvmwatch {

// Whether the 8 bytes at `address` can be read.
bool is_readable(uintptr_t address);

// Whether the aligned word at `address` can be written. Empty if the kernel does not tell.
std::optional<bool> is_writable(void* address);

}  // namespace jvmwatch
