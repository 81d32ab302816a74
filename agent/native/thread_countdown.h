#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>

// One word for each thread, which the allocator hooks access without a call. It starts at 0.
//
// On glibc, a thread_local of a dlopened library calls malloc at its first access, and the initial-exec model would
// take static TLS space that other libraries need. So the word is the value of a pthread key, which glibc stores at a
// fixed offset from the thread pointer. musl allocates all thread_locals in advance.
namespace jvmwatch {

// Call early: only the first 32 keys of a process are usable.
void reserve_thread_countdown();

// Call before get_thread_countdown(). Throws if the word cannot be located.
void locate_thread_countdown();

#ifdef __GLIBC__
[[gnu::visibility("hidden")]] extern constinit ptrdiff_t thread_countdown_offset;

inline uint64_t& get_thread_countdown() {
  return *reinterpret_cast<uint64_t*>(static_cast<char*>(__builtin_thread_pointer()) + thread_countdown_offset);
}
#else
inline uint64_t& get_thread_countdown() {
  static constinit thread_local uint64_t countdown = 0;
  return countdown;
}
#endif

// Subtracts `size`, with wraparound. Returns whether the countdown was greater than `size`.
[[gnu::always_inline]] inline bool subtract_from_countdown(size_t size) {
  uint64_t& countdown = get_thread_countdown();
  const uint64_t previous = countdown;
  countdown -= size;
  return previous > size;
}

}  // namespace jvmwatch
