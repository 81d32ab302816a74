#pragma once

#include <cstdint>
#include <optional>

namespace jvmwatch {

// How to find the caller of the function at one instruction. The canonical frame address (CFA) is the caller's stack
// pointer.
struct FrameRule {
  bool is_based_on_frame_pointer = false;  // Otherwise the CFA is relative to the stack pointer
  int64_t cfa_offset = 0;
  // Of the saved registers from the CFA. 0 if the register was not saved.
  int64_t frame_pointer_offset = 0, return_address_offset = 0;
};

// Looks `pc` up in the DWARF call frame information of a library; `header` is its PT_GNU_EH_FRAME segment. Returns
// nothing if there is no entry, or one that needs other registers or an expression. Async-signal-safe.
std::optional<FrameRule> find_frame_rule(uintptr_t header, uintptr_t pc);

}  // namespace jvmwatch
