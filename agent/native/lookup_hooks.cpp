#include "agent/native/lookup_hooks.h"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <atomic>
#include <string>

#include "agent/native/allocator_hooks.h"
#include "os/import_table.h"

namespace jvmwatch {
namespace {

constexpr std::array kLookedUpNames{"free", "realloc", "malloc", "calloc", "aligned_alloc", "posix_memalign"};

struct HookedLookup {
  void *target = nullptr, *hook = nullptr;
};

// Each name in the global scope and in libjava's, which differ if an allocator is preloaded. Constant once in use.
constinit std::array<HookedLookup, 2 * kLookedUpNames.size()> hooked_lookups{};
constinit std::atomic<void* (*)(void*, const char*)> original_find_entry = nullptr;

void* intercept_find_entry(void* library, const char* name) {
  void* address = original_find_entry.load()(library, name);
  for (const auto [target, hook] : hooked_lookups) {
    if (target == address && hook != nullptr) return hook;
  }
  return address;
}

}  // namespace

void hook_foreign_function_lookups() {
  if (!find_loaded_library("/libsyslookup.so").empty()) return;
  void* libjava = dlopen(find_loaded_library("/libjava.so").c_str(), RTLD_LAZY | RTLD_NOLOAD);
  const link_map* library = nullptr;
  if (libjava == nullptr || dlinfo(libjava, RTLD_DI_LINKMAP, &library) != 0) return;
  if (!has_import(library->l_ld, "JVM_FindLibraryEntry")) return;
  size_t count = 0;
  for (const char* name : kLookedUpNames) {
    for (void* target : {dlsym(RTLD_DEFAULT, name), dlsym(libjava, name)}) {
      if (target != nullptr) hooked_lookups[count++] = {target, acquire_hook(find_hooked_function(name)->kind, target)};
    }
  }
  ImportSlot(library->l_ld, "JVM_FindLibraryEntry").redirect(original_find_entry, &intercept_find_entry);
}

}  // namespace jvmwatch
