#include "os/import_table.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <mutex>

#include "base/error.h"
#include "os/loaded_library.h"
#include "os/memory_probe.h"

namespace jvmwatch {
namespace {

// Keeps one thread from protecting a page that another is about to write. A leaf lock.
constinit std::mutex import_write_mutex;

LoadedLibrary find_library(const void* address) {
  LoadedLibrary library;
  bool is_found = false;
  visit_loaded_libraries([&](const dl_phdr_info& info) {
    library = LoadedLibrary(info);
    is_found = library.has_address(reinterpret_cast<uintptr_t>(address));
    return !is_found;
  });
  if (!is_found) throw_error("no loaded library contains address {}", address);
  return library;
}

void** find_got_entry(const LoadedLibrary& library, std::string_view name) {
  void** slot = nullptr;
  library.visit_imports([&](const LoadedLibrary::Import& entry) {
    if (slot == nullptr && entry.kind != LoadedLibrary::Import::Kind::kData && entry.name == name) slot = entry.slot;
  });
  return slot;
}

}  // namespace

std::string find_loaded_library(std::string_view suffix) {
  std::array<char, PATH_MAX> path{};
  visit_loaded_libraries([&](const dl_phdr_info& info) {
    const std::string_view name = info.dlpi_name != nullptr ? info.dlpi_name : "";
    return !name.ends_with(suffix) || name.copy(path.data(), path.size() - 1) == 0;
  });
  return path.data();
}

bool has_import(const void* address_in_library, const char* name) {
  return find_got_entry(find_library(address_in_library), name) != nullptr;
}

bool write_import(void** slot, void* target, const ImportWriteOptions& options) {
  const size_t page_bytes = getpagesize();
  void* page = reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(slot) / page_bytes * page_bytes);
  const std::lock_guard lock(import_write_mutex);
  // A RELRO page is writable if another tool has patched it, and that tool expects it to stay so.
  const std::optional<bool> was_writable = is_writable(slot);
  if (was_writable != true && mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0) return false;
  const std::atomic_ref word(*slot);
  bool is_written = true;
  if (void* expected = options.expected_target) {
    is_written = word.compare_exchange_strong(expected, target);
  } else {
    word.store(target);
  }
  if (was_writable == false && !options.should_stay_writable) mprotect(page, page_bytes, PROT_READ);
  return is_written;
}

ImportSlot::ImportSlot(const void* address_in_library, const char* name) {
  const LoadedLibrary library = find_library(address_in_library);
  slot_ = find_got_entry(library, name);
  if (slot_ == nullptr) throw_error("the library does not import {}", name);
  // An unbound entry points to a PLT stub, whose first call would overwrite the replacement.
  target_ = std::atomic_ref(*slot_).load();
  if (library.has_address(reinterpret_cast<uintptr_t>(target_))) target_ = dlsym(RTLD_DEFAULT, name);
  if (target_ == nullptr) throw_error("cannot resolve {}", name);
}

void ImportSlot::write_target(void* target) const {
  if (!write_import(slot_, target)) {
    throw_system_error("cannot make the GOT entry at {} writable", static_cast<void*>(slot_));
  }
}

}  // namespace jvmwatch
