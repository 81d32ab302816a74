#pragma once

namespace jvmwatch {

// Makes operator new allocate with mmap instead of malloc: in a forked child, malloc's locks may be held by
// threads that no longer exist. `on_exhaustion` must not return.
void install_child_allocator(void (*on_exhaustion)());

}  // namespace jvmwatch
