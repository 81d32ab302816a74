#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

// The replacements for the allocation functions. A hook forwards to one fixed function, so libraries that use
// different allocators, or that another tool has patched, keep their own. Hooks stay callable forever.
namespace jvmwatch {

// The functions of one kind have their size and pointer parameters in the same positions.
enum class HookKind : uint8_t {
  kFree,
  kReallocate,
  kUnmap,
  kRemap,
  kAllocate,
  kAllocateArray,
  kAllocateAligned,
  kPosixMemalign,
  kMap,
};

struct HookedFunction {
  bool releases_memory() const { return kind < HookKind::kAllocate; }
  bool is_mapping_function() const {
    return kind == HookKind::kMap || kind == HookKind::kUnmap || kind == HookKind::kRemap;
  }
  bool is_cpp_operator() const { return name.starts_with("_Z"); }

  std::string_view name;  // Null-terminated
  HookKind kind;
};

// Returns null if `name` is not hooked. Does not allocate.
const HookedFunction* find_hooked_function(std::string_view name);

// The functions below are for one thread at a time, after locate_thread_countdown().

// Returns the hook that forwards to `target`, or null if all hooks of `kind` have other targets.
void* acquire_hook(HookKind kind, void* target);

// Returns null if `hook` is not a hook of `kind`.
void* find_hook_target(HookKind kind, const void* hook);

// Whether a call of `malloc_function` reaches a hook. Leaks one byte, because the matching free() is unknown.
bool forwards_to_hook(void* malloc_function);

}  // namespace jvmwatch
