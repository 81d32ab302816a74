#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "agent/native/library_scan.h"
#include "base/time.h"
#include "jvmwatch/v1/allocations.pb.h"

namespace jvmwatch {

struct KnownLibrary {
  bool contains(uintptr_t address) const { return address >= range.start && address < range.end; }
  bool is_loaded() const { return unload_time == MutatorTime::max(); }

  // Whether it allocates only on behalf of its callers.
  bool is_forwarder() const;

  std::string file_name;
  uintptr_t base = 0;
  AddressRange range;
  uintptr_t frame_table = 0;
  bool defines_malloc = false;
  bool is_libc = false, is_loader = false, is_agent = false;
  MutatorTime unload_time = MutatorTime::max();  // When that was detected

  // Set by HookInstaller.
  bool is_interposer = false;  // It has redirected other libraries' imports to itself
  bool has_hooks = false;
  std::optional<bool> forwards_to_hooks;
  std::unordered_map<void**, void*> target_by_hooked_slot;
};

// The libraries that are loaded, and those that were recently: a sample can outlive its library. Not thread-safe.
class LibraryRegistry {
 public:
  // Returns the entry of each of `libraries`, valid until the next call. Calls `on_added` with each new entry.
  std::vector<KnownLibrary*> update(std::span<const LibraryScan::Library> libraries, MutatorTime now,
                                    const std::function<void(const KnownLibrary&)>& on_added);

  // The library that contained `address` at `time`, or null.
  const KnownLibrary* find_library(uintptr_t address, MutatorTime time) const;

  // Sets the library and the native frames of `site`. Waits for a dlopen() in progress.
  void describe_stack(std::span<const uintptr_t> return_addresses, MutatorTime time, v1::AllocationSite& site);

 private:
  std::string find_function_name(const KnownLibrary& library, uintptr_t return_address);

  std::list<KnownLibrary> libraries_;  // In load order
  std::unordered_map<uintptr_t, std::string> function_names_;
};

}  // namespace jvmwatch
