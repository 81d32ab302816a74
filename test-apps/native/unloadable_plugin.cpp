// A library that native code loads and unloads. It uses the system's shared libstdc++.
#include <cstddef>
#include <cstdint>
#include <new>

// Returns whether std::bad_alloc propagates from operator new.
extern "C" [[gnu::visibility("default")]] bool allocate_and_throw() {
  void* volatile block = operator new(1 << 20);
  operator delete(block);
  try {
    const volatile std::size_t impossible_size = SIZE_MAX / 4;
    block = operator new(impossible_size);
  } catch (const std::bad_alloc&) {
    return true;
  }
  return false;
}
