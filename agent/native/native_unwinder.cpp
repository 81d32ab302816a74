#include "agent/native/native_unwinder.h"

#include <dlfcn.h>

#include <algorithm>
#include <optional>

#include "agent/hotspot/object_layout.h"
#include "agent/native/call_frame_table.h"
#include "os/memory_probe.h"

namespace jvmwatch {
namespace {

// glibc's struct dl_find_object, which older headers lack.
struct FoundObject {
  uint64_t flags;
  uintptr_t start, end, link_map, frame_table;
  std::array<uint64_t, 7> reserved;
};

[[gnu::always_inline]] inline UnwindRegisters read_registers() {
  UnwindRegisters registers{};
#ifdef __aarch64__
  asm volatile("stp x29, x30, [%2]\n mov %1, sp\n adr %0, ."
               : "=r"(registers.pc), "=r"(registers.sp)
               : "r"(&registers.fp)
               : "memory");
#else
  asm volatile("mov %%rbp, %2\n mov %%rsp, %1\n lea 0(%%rip), %0"
               : "=a"(registers.pc), "=c"(registers.sp), "=d"(registers.fp));
#endif
  return registers;
}

// Probes each page before its first read.
class StackMemory {
 public:
  explicit StackMemory(uintptr_t readable_address) : readable_page_(readable_address / kMinPageBytes) {}

  std::optional<uintptr_t> read_word(uintptr_t address) {
    if (address % sizeof(uintptr_t) != 0) return std::nullopt;
    if (address / kMinPageBytes != readable_page_ && !is_readable(address)) return std::nullopt;
    readable_page_ = address / kMinPageBytes;
    return read_memory<uintptr_t>(address);
  }

 private:
  static constexpr uintptr_t kMinPageBytes = 4096;

  uintptr_t readable_page_;
};

std::optional<UnwindRegisters> unwind_frame(const UnwindRegisters& callee, const FrameRule& rule, StackMemory& stack) {
  constexpr uintptr_t kMaxFrameBytes = 1 << 20;
  constexpr uintptr_t kAddressMask = (uintptr_t{1} << 48) - 1;  // Removes a pointer authentication code
  const uintptr_t cfa = (rule.is_based_on_frame_pointer ? callee.fp : callee.sp) + rule.cfa_offset;
  if (cfa - callee.sp > kMaxFrameBytes) return std::nullopt;
  const auto restore = [&](int64_t offset, uintptr_t current) {
    return offset == 0 ? std::optional(current) : stack.read_word(cfa + offset);
  };
  const auto fp = restore(rule.frame_pointer_offset, callee.fp), pc = restore(rule.return_address_offset, callee.link);
  if (!fp || !pc || *pc == 0) return std::nullopt;
  return UnwindRegisters{.pc = *pc & kAddressMask, .sp = cfa, .fp = *fp};
}

}  // namespace

NativeUnwinder::NativeUnwinder()
    : find_object_(reinterpret_cast<int (*)(uintptr_t, void*)>(dlsym(RTLD_DEFAULT, "_dl_find_object"))) {}

void NativeUnwinder::add_permanent_library(AddressRange range, uintptr_t frame_table) {
  const size_t count = library_count_;
  if (count == libraries_.size()) return;
  libraries_[count] = {.range = range, .frame_table = frame_table};
  library_count_ = count + 1;
}

uintptr_t NativeUnwinder::find_frame_table(uintptr_t pc) const {
  if (find_object_ != nullptr) {
    FoundObject object{};
    return find_object_(pc, &object) == 0 ? object.frame_table : 0;
  }
  const auto libraries = std::span(libraries_).first(library_count_);
  const auto found = std::ranges::find_if(
      libraries, [&](const PermanentLibrary& library) { return pc >= library.range.start && pc < library.range.end; });
  return found == libraries.end() ? 0 : found->frame_table;
}

NativeUnwinder::Result NativeUnwinder::read_return_addresses(uintptr_t caller, std::span<uintptr_t> addresses) const {
  constexpr size_t kMaxHookFrames = 8;
  UnwindRegisters registers = read_registers();
  StackMemory stack(registers.sp);
  size_t count = 0;
  for (size_t depth = 0; count > 0 || depth <= kMaxHookFrames; ++depth) {
    if (count > 0 || registers.pc == caller) addresses[count++] = registers.pc;
    if (count == addresses.size()) break;
    // A return address may be the first byte after its function.
    const uintptr_t pc = depth == 0 ? registers.pc : registers.pc - 1, frame_table = find_frame_table(pc);
    const auto rule = frame_table == 0 ? std::nullopt : find_frame_rule(frame_table, pc);
    const auto next = rule ? unwind_frame(registers, *rule, stack) : std::nullopt;
    if (!next) break;
    registers = *next;
  }
  addresses[0] = caller;
  return {.address_count = std::max<size_t>(count, 1), .outermost = registers};
}

}  // namespace jvmwatch
