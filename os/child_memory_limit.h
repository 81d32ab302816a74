#pragma once

#include <cstdint>

namespace jvmwatch {

// For a forked child with all signals blocked. Calls `on_exhaustion` from a signal handler, within one scheduler tick
// of CPU time, once anonymous memory has grown by `max_growth_bytes`. Unlike a check by the parent, this does not
// depend on another thread being scheduled. RLIMIT_AS cannot do it, because sparse buffers map far more than they
// touch.
void limit_child_memory_growth(int64_t max_growth_bytes, void (*on_exhaustion)());

}  // namespace jvmwatch
