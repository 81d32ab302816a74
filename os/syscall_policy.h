#pragma once

namespace jvmwatch {

// Whether system calls that a JVM does not make itself are safe: there is no seccomp filter, or it is an inherited one,
// as a container runtime's is. A filter written for this JVM may kill it. Thread-safe; the result is up to 1 s old.
bool can_use_optional_syscalls();

}  // namespace jvmwatch
