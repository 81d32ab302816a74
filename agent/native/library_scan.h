#pragma once

#include <array>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "agent/hotspot/heap_regions.h"
#include "agent/native/allocator_hooks.h"
#include "os/loaded_library.h"

namespace jvmwatch {

// The loaded libraries and their imports of hooked functions, at one time. It reads and writes a library only under the
// loader's lock, so it is safe against dlopen, dlclose and exit without holding a reference to any library.
class LibraryScan {
 public:
  struct Library {
    std::array<char, NAME_MAX + 1> file_name{};  // Empty for the main program on glibc
    uintptr_t base = 0;
    AddressRange range;
    uintptr_t frame_table = 0;
    bool defines_malloc = false;
  };

  struct Slot {
    size_t library_index;
    const HookedFunction* function;
    void** address;
    LoadedLibrary::Import::Kind kind;
    uintptr_t local_definition;
    void* target;
    void* new_target = nullptr;  // For write_slots()
  };

  // Waits for a dlopen() in progress. A library that is loaded meanwhile is listed without its slots.
  LibraryScan();

  std::span<const Library> get_libraries() const { return libraries_; }
  std::span<Slot> get_slots() { return slots_; }

  // Sets each slot that has a `new_target` and is unchanged, and updates its `target`. In each library, the functions
  // that release memory come first.
  void write_slots(bool should_stay_writable);

  // Whether no library was loaded or unloaded, and no slot was changed by others. Takes microseconds.
  bool is_current() const;

 private:
  bool try_read_libraries();
  bool is_relocated(const dl_phdr_info& info, size_t index) const;

  // When the scan began.
  uint64_t load_count_ = 0, unload_count_ = 0;
  size_t library_count_ = 0;

  std::vector<Library> libraries_;
  std::vector<Slot> slots_;
};

}  // namespace jvmwatch
