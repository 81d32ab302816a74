#pragma once

#include "agent/native/allocator_hooks.h"

namespace jvmwatch {

// Returns machine code that runs the fast path of `hook` and calls `hook` for the rest, or else `hook` itself.
//
// A compiled hook needs a conditional and an indirect jump. A stub has one conditional jump straight to `target`, which
// halves the overhead. Stubs exist for malloc and free on x86-64 with glibc, if `target` is within 2 GiB of the agent.
// For one thread at a time.
void* create_hook_stub(HookKind kind, void* hook, void* target);

}  // namespace jvmwatch
