#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "agent/native/library_registry.h"
#include "agent/native/library_scan.h"
#include "agent/native/native_unwinder.h"

namespace jvmwatch {

// Redirects the imports of all libraries to the allocator hooks, so that each allocation passes exactly one hook.
// Not thread-safe.
class HookInstaller {
 public:
  HookInstaller(LibraryRegistry& registry, NativeUnwinder& unwinder) : registry_(registry), unwinder_(unwinder) {}

  // Cheap if nothing has changed since the last call. Returns true if another tool had replaced hooks that release
  // memory, so that samples may have been freed unobserved.
  bool install_hooks(MutatorTime now);
  void remove_hooks(MutatorTime now);

  int64_t count_hooked_libraries() const;

 private:
  using Slot = LibraryScan::Slot;

  void scan_libraries(MutatorTime now);
  KnownLibrary* find_loaded(const void* address) const;
  void identify_interposers();
  static bool can_hook(const KnownLibrary& library, const HookedFunction& function);
  bool uses_global_allocator(size_t library_index);
  void* select_target(const Slot& slot);
  void write_slots();

  LibraryRegistry& registry_;
  NativeUnwinder& unwinder_;
  std::optional<LibraryScan> scan_;
  std::vector<KnownLibrary*> libraries_;  // Of `scan_`
  bool is_installed_ = false;
};

}  // namespace jvmwatch
