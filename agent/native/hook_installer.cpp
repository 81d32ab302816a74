#include "agent/native/hook_installer.h"

#include <dlfcn.h>

#include <algorithm>
#include <utility>

namespace jvmwatch {
namespace {

#ifdef __GLIBC__
constexpr bool kIsGlibc = true;
#else
constexpr bool kIsGlibc = false;
#endif

using ImportKind = LoadedLibrary::Import::Kind;

// NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the name is null-terminated
void* find_global_definition(const HookedFunction& function) { return dlsym(RTLD_DEFAULT, function.name.data()); }

// musl unloads nothing, and glibc no library whose unique symbols are in use, as libstdc++'s are.
bool is_permanent(const KnownLibrary& library) {
  return !kIsGlibc || library.is_libc || library.is_agent || library.file_name == "libjvm.so" ||
         library.file_name.starts_with("libstdc++.so");
}

// Returns what the slot calls, ignoring a hook.
void* get_unhooked_target(const LibraryScan::Slot& slot) {
  void* target = find_hook_target(slot.function->kind, slot.target);
  return target != nullptr ? target : slot.target;
}

}  // namespace

void HookInstaller::scan_libraries(MutatorTime now) {
  is_installed_ = false;
  libraries_.clear();
  libraries_ = registry_.update(scan_.emplace().get_libraries(), now, [&](const KnownLibrary& library) {
    if (is_permanent(library)) unwinder_.add_permanent_library(library.range, library.frame_table);
  });
}

KnownLibrary* HookInstaller::find_loaded(const void* address) const {
  const auto found = std::ranges::find_if(
      libraries_, [&](const KnownLibrary* library) { return library->contains(reinterpret_cast<uintptr_t>(address)); });
  return found == libraries_.end() ? nullptr : *found;
}

// A profiler that patches imports, such as async-profiler, takes the original functions from its own. If those were
// hooked by then, its replacements lead to the hooks.
void HookInstaller::identify_interposers() {
  for (const Slot& slot : scan_->get_slots()) {
    if (slot.kind == ImportKind::kData || slot.function->name != "malloc") continue;
    KnownLibrary* owner = find_loaded(slot.target);
    if (owner == nullptr || owner == libraries_[slot.library_index] || owner->defines_malloc || owner->is_agent)
      continue;
    owner->is_interposer = true;
    if (!owner->forwards_to_hooks) owner->forwards_to_hooks = owner->has_hooks && forwards_to_hook(slot.target);
  }
}

// An allocator's own calls implement a call that is already counted. glibc makes none through its imports, but its
// other functions do. In musl, calloc and posix_memalign call malloc.
bool HookInstaller::can_hook(const KnownLibrary& library, const HookedFunction& function) {
  if (library.is_libc) return kIsGlibc || function.releases_memory();
  return !library.is_agent && !library.is_loader && !library.is_interposer && !library.defines_malloc;
}

// With RTLD_DEEPBIND, a library binds to another allocator if there is one. Only a bound slot can rule that out.
bool HookInstaller::uses_global_allocator(size_t library_index) {
  const auto is_other_allocator = [](const KnownLibrary* library) {
    return library->defines_malloc && !library->is_libc && !library->is_loader;
  };
  return std::ranges::none_of(libraries_, is_other_allocator) ||
         std::ranges::any_of(scan_->get_slots(), [&](const Slot& slot) {
           if (slot.library_index != library_index || slot.function->is_mapping_function()) return false;
           const KnownLibrary* owner = find_loaded(get_unhooked_target(slot));
           return owner != nullptr && owner->defines_malloc &&
                  get_unhooked_target(slot) == find_global_definition(*slot.function);
         });
}

// Returns the function that the slot's hook must call, or null if the slot stays as it is.
void* HookInstaller::select_target(const Slot& slot) {
  const KnownLibrary& library = *libraries_[slot.library_index];
  const HookedFunction& function = *slot.function;
  if (!can_hook(library, function) || find_hook_target(function.kind, slot.target) != nullptr) return nullptr;
  void* target = slot.target;
  if (find_loaded(target) == &library && target != find_global_definition(function)) {
    // An unbound slot points to a PLT stub, whose first call would overwrite the hook.
    if (slot.kind != ImportKind::kLazy || reinterpret_cast<uintptr_t>(target) == slot.local_definition) return nullptr;
    if (!function.is_mapping_function() && !uses_global_allocator(slot.library_index)) return nullptr;
    target = find_global_definition(function);
  }
  const KnownLibrary* owner = find_loaded(target);
  if (owner == nullptr) return nullptr;
  // The library may have set a variable to a function with other semantics.
  if (slot.kind == ImportKind::kData && !owner->is_interposer && target != find_global_definition(function)) {
    return nullptr;
  }
  if (owner->defines_malloc) return target;
  // Any other operator new calls malloc through an import, and is counted there.
  if (function.is_cpp_operator()) return nullptr;
  // In a program that is not position-independent, a function's address may be the PLT stub that uses this slot.
  if (owner == &library) return nullptr;
  // The agent's own mmap wrappers call the target that they replaced.
  const bool has_replaced_hook = owner->is_agent && library.target_by_hooked_slot.contains(slot.address);
  return owner->forwards_to_hooks.value_or(owner->has_hooks || has_replaced_hook) ? nullptr : target;
}

// async-profiler makes a page writable once, and would fault if it became read-only before the write.
void HookInstaller::write_slots() {
  scan_->write_slots(std::ranges::any_of(libraries_, [](const KnownLibrary* library) {
    return library->is_interposer || library->file_name.contains("Profiler");
  }));
}

bool HookInstaller::install_hooks(MutatorTime now) {
  if (is_installed_ && scan_->is_current()) return false;
  scan_libraries(now);
  identify_interposers();
  for (Slot& slot : scan_->get_slots()) {
    if (void* target = select_target(slot)) slot.new_target = acquire_hook(slot.function->kind, target);
  }
  write_slots();
  bool has_missed_releases = false;
  for (const Slot& slot : scan_->get_slots()) {
    if (slot.new_target == nullptr || slot.target != slot.new_target) continue;
    KnownLibrary& library = *libraries_[slot.library_index];
    library.has_hooks = true;
    void* target = get_unhooked_target(slot);
    const void* previous_target = std::exchange(library.target_by_hooked_slot[slot.address], target);
    // The target is the same if the library was loaded again at the same address.
    has_missed_releases |= previous_target != nullptr && previous_target != target && slot.function->releases_memory();
  }
  is_installed_ = true;
  return has_missed_releases;
}

void HookInstaller::remove_hooks(MutatorTime now) {
  scan_libraries(now);
  for (Slot& slot : scan_->get_slots()) slot.new_target = find_hook_target(slot.function->kind, slot.target);
  write_slots();
  for (const Slot& slot : scan_->get_slots()) {
    if (slot.target == slot.new_target) libraries_[slot.library_index]->target_by_hooked_slot.erase(slot.address);
  }
}

int64_t HookInstaller::count_hooked_libraries() const {
  return std::ranges::count_if(libraries_,
                               [](const KnownLibrary* library) { return !library->target_by_hooked_slot.empty(); });
}

}  // namespace jvmwatch
