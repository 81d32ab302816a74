#pragma once

#include <atomic>
#include <string>
#include <string_view>

namespace jvmwatch {

// Returns the path of the first loaded library whose path ends with `suffix`, or an empty string. Another thread may
// still be relocating that library.
std::string find_loaded_library(std::string_view suffix);

// Whether the library that contains `address_in_library` imports `name`.
bool has_import(const void* address_in_library, const char* name);

struct ImportWriteOptions {
  void* expected_target = nullptr;  // If set, the write is a compare-and-swap
  bool should_stay_writable = false;
};

// Stores `target` in a GOT entry, and restores the page's protection. Returns false if mprotect or the comparison
// fails. Does not allocate.
bool write_import(void** slot, void* target, const ImportWriteOptions& options = {});

// The GOT entry through which one shared library calls an imported function.
class ImportSlot {
 public:
  // Throws if the library that contains `address_in_library` does not import `name`.
  ImportSlot(const void* address_in_library, const char* name);

  // Stores the current target in `original` before any call can reach `replacement`. Throws if mprotect fails.
  template <typename Function>
  void redirect(std::atomic<Function*>& original, Function* replacement) const {
    original = reinterpret_cast<Function*>(target_);
    write_target(reinterpret_cast<void*>(replacement));
  }

 private:
  void write_target(void* target) const;

  void** slot_ = nullptr;
  void* target_ = nullptr;
};

}  // namespace jvmwatch
