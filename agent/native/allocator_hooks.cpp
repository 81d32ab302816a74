#include "agent/native/allocator_hooks.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <span>
#include <utility>

#include "agent/native/allocation_recorder.h"
#include "agent/native/hook_stubs.h"
#include "agent/native/thread_countdown.h"

// A call that is not sampled ends in a tail call. No function here has a destructor or is noexcept: a std::bad_alloc
// of the application's C++ runtime must pass through without calling into the agent's own runtime.
//
// Trailing parameters that only some functions of a kind have, such as std::nothrow_t, are passed on as registers.
namespace jvmwatch {
namespace {

using enum HookKind;

constexpr auto kHookedFunctions = std::to_array<HookedFunction>({
    {"_ZdaPv", kFree},
    {"_ZdaPvRKSt9nothrow_t", kFree},
    {"_ZdaPvSt11align_val_t", kFree},
    {"_ZdaPvSt11align_val_tRKSt9nothrow_t", kFree},
    {"_ZdaPvm", kFree},
    {"_ZdaPvmSt11align_val_t", kFree},
    {"_ZdlPv", kFree},
    {"_ZdlPvRKSt9nothrow_t", kFree},
    {"_ZdlPvSt11align_val_t", kFree},
    {"_ZdlPvSt11align_val_tRKSt9nothrow_t", kFree},
    {"_ZdlPvm", kFree},
    {"_ZdlPvmSt11align_val_t", kFree},
    {"_Znam", kAllocate},
    {"_ZnamRKSt9nothrow_t", kAllocate},
    {"_ZnamSt11align_val_t", kAllocate},
    {"_ZnamSt11align_val_tRKSt9nothrow_t", kAllocate},
    {"_Znwm", kAllocate},
    {"_ZnwmRKSt9nothrow_t", kAllocate},
    {"_ZnwmSt11align_val_t", kAllocate},
    {"_ZnwmSt11align_val_tRKSt9nothrow_t", kAllocate},
    {"aligned_alloc", kAllocateAligned},
    {"calloc", kAllocateArray},
    {"dallocx", kFree},
    {"free", kFree},
    {"free_aligned_sized", kFree},
    {"free_sized", kFree},
    {"malloc", kAllocate},
    {"mallocx", kAllocate},
    {"memalign", kAllocateAligned},
    {"mmap", kMap},
    {"mmap64", kMap},
    {"mremap", kRemap},
    {"munmap", kUnmap},
    {"posix_memalign", kPosixMemalign},
    {"pvalloc", kAllocate},
    {"rallocx", kReallocate},
    {"realloc", kReallocate},
    {"sdallocx", kFree},
    {"valloc", kAllocate},
});
static_assert(std::ranges::is_sorted(kHookedFunctions, {}, &HookedFunction::name));

using Word = uintptr_t;  // A pointer or an integer
using Target = Word (*)(Word, Word, Word);
using MapTarget = Word (*)(Word, Word, Word, Word, Word, Word);

constexpr size_t kHookKindCount = std::to_underlying(kMap) + 1, kMaxTargetCount = 24;
constexpr size_t get_target_count(HookKind kind) { return kind == kFree || kind == kAllocate ? kMaxTargetCount : 6; }

// A target is set once, before its hook is installed.
constinit std::array<std::array<std::atomic<void*>, kMaxTargetCount>, kHookKindCount> hook_targets{};
constinit std::array<std::array<void*, kMaxTargetCount>, kHookKindCount> hook_entry_points{};

// Call after subtract_from_countdown(size) has returned false.
bool is_expired_candidate(size_t size) {
  uint64_t& countdown = get_thread_countdown();
  countdown += size;
  return allocation_recorder.get_selector().advance_countdown(countdown, size);
}

bool is_candidate(size_t size) { return !subtract_from_countdown(size) && is_expired_candidate(size); }

template <HookKind kKind>
size_t get_requested_size(Word first, Word second, Word third) {
  if (kKind == kAllocate) return first;
  if (kKind == kAllocateArray) return first * second;  // The call fails if this overflows
  return kKind == kPosixMemalign ? third : second;
}

// Except for a reallocation, the size has been subtracted from the countdown.
template <HookKind kKind>
[[gnu::noinline]] Word allocate_slowly(Word first, Word second, Word third, Target target, Word caller) {
  const size_t size = get_requested_size<kKind>(first, second, third);
  const bool should_record = kKind == kReallocate ? is_candidate(size) : is_expired_candidate(size);
  const Word result = target(first, second, third);
  Word block = result;
  if (kKind == kPosixMemalign) block = static_cast<int>(result) == 0 ? *reinterpret_cast<Word*>(first) : 0;
  if (should_record && block != 0) allocation_recorder.record_block(block, size, caller);
  return result;
}

// Once the block is freed, another thread may get its address. So its sample is detached first.
[[gnu::noinline]] Word free_slowly(Word block, Word second, Word third, Target target) {
  if (const auto index = allocation_recorder.get_table().detach_sample(block)) allocation_recorder.record_free(*index);
  return target(block, second, third);
}

[[gnu::noinline]] Word reallocate_slowly(Word block, Word size, Word flags, Target target, Word caller) {
  const auto index = allocation_recorder.get_table().detach_sample(block);
  const Word result = allocate_slowly<kReallocate>(block, size, flags, target, caller);
  if (!index) return result;
  if (result == 0 && size != 0) {
    allocation_recorder.get_table().attach_sample(*index);
  } else {
    allocation_recorder.record_free(*index);
  }
  return result;
}

template <HookKind kKind, size_t kIndex>
[[gnu::aligned(32)]] Word intercept_call(Word first, Word second, Word third) {
  const auto get_target = [] {
    return reinterpret_cast<Target>(hook_targets[std::to_underlying(kKind)][kIndex].load(std::memory_order_relaxed));
  };
  if constexpr (kKind == kFree) {
    if (allocation_recorder.get_table().may_contain(first)) [[unlikely]]
      return free_slowly(first, second, third, get_target());
  } else if constexpr (kKind == kReallocate) {
    if (allocation_recorder.get_table().may_contain(first) || second >= get_thread_countdown()) [[unlikely]]
      return reallocate_slowly(first, second, third, get_target(), reinterpret_cast<Word>(__builtin_return_address(0)));
    get_thread_countdown() -= second;
  } else if constexpr (kKind == kUnmap) {
    allocation_recorder.record_unmapping(first, second);
  } else if (!subtract_from_countdown(get_requested_size<kKind>(first, second, third))) [[unlikely]] {
    return allocate_slowly<kKind>(first, second, third, get_target(),
                                  reinterpret_cast<Word>(__builtin_return_address(0)));
  }
  return get_target()(first, second, third);
}

// An inaccessible mapping is a reservation, and a fixed one commits part of a reservation. That is how the JVM manages
// the Java heap, metaspace and the code cache, which are measured elsewhere.
[[gnu::noinline]] Word map_memory(Word address, Word size, Word protection, Word flags, Word descriptor, Word offset,
                                  MapTarget target, Word caller) {
  if ((flags & MAP_FIXED) != 0) allocation_recorder.record_unmapping(address, size);
  const Word result = target(address, size, protection, flags, descriptor, offset);
  if (reinterpret_cast<void*>(result) != MAP_FAILED && (flags & (MAP_ANONYMOUS | MAP_FIXED)) == MAP_ANONYMOUS &&
      (protection & PROT_WRITE) != 0 && is_candidate(size)) {
    allocation_recorder.record_mapping(result, size, caller);
  }
  return result;
}

// Only a sample shows that the mapping is anonymous, so one that had none stays unsampled.
[[gnu::noinline]] Word remap_memory(Word address, Word old_size, Word size, Word flags, Word new_address,
                                    MapTarget target, Word caller) {
  const bool had_sample = allocation_recorder.record_unmapping(address, old_size);
  if ((flags & MREMAP_FIXED) != 0) allocation_recorder.record_unmapping(new_address, size);
  const Word result = target(address, old_size, size, flags, new_address, 0);
  const bool has_failed = reinterpret_cast<void*>(result) == MAP_FAILED;
  if (had_sample && is_candidate(has_failed ? old_size : size)) {
    allocation_recorder.record_mapping(has_failed ? address : result, has_failed ? old_size : size, caller);
  }
  return result;
}

// mremap() is variadic, but on x86-64 and AArch64 Linux that does not change how its integer arguments are passed.
template <HookKind kKind, size_t kIndex>
Word intercept_mapping(Word first, Word second, Word third, Word fourth, Word fifth, Word sixth) {
  const auto target = reinterpret_cast<MapTarget>(hook_targets[std::to_underlying(kKind)][kIndex].load());
  const auto caller = reinterpret_cast<Word>(__builtin_return_address(0));
  return kKind == kMap ? map_memory(first, second, third, fourth, fifth, sixth, target, caller)
                       : remap_memory(first, second, third, fourth, fifth, target, caller);
}

// Hooks are numbered by kind and then by target. Computed, because a table of pointers would be relocated at start-up.
template <size_t kNumber>
void* get_numbered_hook() {
  constexpr auto kKind = static_cast<HookKind>(kNumber / kMaxTargetCount);
  constexpr size_t kIndex = kNumber % kMaxTargetCount;
  if constexpr (kIndex >= get_target_count(kKind)) {
    return nullptr;
  } else if constexpr (kKind == kMap || kKind == kRemap) {
    return reinterpret_cast<void*>(&intercept_mapping<kKind, kIndex>);
  } else {
    return reinterpret_cast<void*>(&intercept_call<kKind, kIndex>);
  }
}

// Returns null if `kind` has fewer hooks.
void* get_hook(HookKind kind, size_t index) {
  const size_t number = std::to_underlying(kind) * kMaxTargetCount + index;
  return [&]<size_t... kNumbers>(std::index_sequence<kNumbers...>) {
    void* hook = nullptr;
    ((hook = number == kNumbers ? get_numbered_hook<kNumbers>() : hook), ...);
    return hook;
  }(std::make_index_sequence<kHookKindCount * kMaxTargetCount>());
}

}  // namespace

const HookedFunction* find_hooked_function(std::string_view name) {
  const auto* const found =
      std::to_address(std::ranges::lower_bound(kHookedFunctions, name, {}, &HookedFunction::name));
  return found != std::to_address(kHookedFunctions.end()) && found->name == name ? found : nullptr;
}

void* acquire_hook(HookKind kind, void* target) {
  auto& targets = hook_targets[std::to_underlying(kind)];
  for (size_t index = 0; index < get_target_count(kind); ++index) {
    void*& entry_point = hook_entry_points[std::to_underlying(kind)][index];
    if (entry_point == nullptr) {
      targets[index] = target;
      entry_point = create_hook_stub(kind, get_hook(kind, index), target);
    }
    if (targets[index] == target) return entry_point;
  }
  return nullptr;
}

void* find_hook_target(HookKind kind, const void* hook) {
  const auto& targets = hook_targets[std::to_underlying(kind)];
  for (size_t index = 0; index < get_target_count(kind) && targets[index] != nullptr; ++index) {
    if (hook_entry_points[std::to_underlying(kind)][index] == hook) return targets[index];
  }
  return nullptr;
}

bool forwards_to_hook(void* malloc_function) {
  constexpr uint64_t kProbeCountdown = uint64_t{1} << 40;
  get_thread_countdown() = kProbeCountdown;
  reinterpret_cast<void* (*)(size_t)>(malloc_function)(1);
  return std::exchange(get_thread_countdown(), 0) != kProbeCountdown;
}

}  // namespace jvmwatch
