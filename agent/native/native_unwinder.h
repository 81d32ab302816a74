#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "agent/hotspot/heap_regions.h"

namespace jvmwatch {

struct UnwindRegisters {
  uintptr_t pc, sp, fp;
  uintptr_t link = 0;  // AArch64's link register, known only in the innermost frame
};

// Reads the calling thread's native frames, inside an allocator hook. Unlike backtrace() and libgcc's unwinder, it
// takes no lock, does not allocate, and neither aborts nor faults on a stack that contradicts its unwind information.
class NativeUnwinder {
 public:
  NativeUnwinder();

  // Before glibc 2.35 there is no lock-free way to find a library that may be unloaded. There, and on musl, a stack
  // ends at its first frame outside the libraries that were added here. For one thread at a time.
  void add_permanent_library(AddressRange range, uintptr_t frame_table);

  struct Result {
    size_t address_count;       // At least 1
    UnwindRegisters outermost;  // Of the frame at which the unwinding ended, which may be in generated code
  };

  // Stores `caller`, a return address on the current stack, and as many of its callers' as fit. Changes errno.
  Result read_return_addresses(uintptr_t caller, std::span<uintptr_t> addresses) const;

 private:
  struct PermanentLibrary {
    AddressRange range;
    uintptr_t frame_table = 0;
  };

  uintptr_t find_frame_table(uintptr_t pc) const;

  int (*const find_object_)(uintptr_t address, void* result);  // _dl_find_object, or null
  std::array<PermanentLibrary, 256> libraries_{};
  std::atomic<size_t> library_count_ = 0;
};

}  // namespace jvmwatch
