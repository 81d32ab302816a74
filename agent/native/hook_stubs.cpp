#include "agent/native/hook_stubs.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <utility>

#include "agent/native/allocation_recorder.h"
#include "agent/native/thread_countdown.h"

namespace jvmwatch {

#if defined(__GLIBC__) && defined(__x86_64__)
namespace {

constexpr size_t kStubPageBytes = 4096, kStubBytes = 64;

// Inside the agent's library, so that 32-bit displacements reach its hooks and its filter.
alignas(kStubPageBytes) constinit std::array<uint8_t, kStubPageBytes> stub_page{};
constinit size_t stub_count = 0;

// Each method emits `opcode` and then a 32-bit operand.
class StubAssembler {
 public:
  explicit StubAssembler(uint8_t* start) : cursor_(start) {}

  void emit_constant(std::initializer_list<uint8_t> opcode, int64_t operand) {
    is_valid_ = is_valid_ && std::in_range<int32_t>(operand);
    const auto value = static_cast<int32_t>(operand);
    emit_bytes(opcode);
    std::memcpy(cursor_, &value, sizeof value);
    cursor_ += sizeof value;
  }

  void emit_relative(std::initializer_list<uint8_t> opcode, const void* address) {
    const uint8_t* next_instruction = cursor_ + opcode.size() + sizeof(int32_t);
    emit_constant(opcode, reinterpret_cast<intptr_t>(address) - reinterpret_cast<intptr_t>(next_instruction));
  }

  void emit_bytes(std::initializer_list<uint8_t> bytes) { cursor_ = std::ranges::copy(bytes, cursor_).out; }

  bool is_valid() const { return is_valid_; }

 private:
  uint8_t* cursor_;
  bool is_valid_ = true;
};

// Equivalent to subtract_from_countdown(), which the hook repeats.
void emit_allocation_fast_path(StubAssembler& code, const void* target) {
  code.emit_constant({0x64, 0x48, 0x29, 0x3C, 0x25}, thread_countdown_offset);  // sub %rdi, %fs:offset
  code.emit_relative({0x0F, 0x87}, target);                                     // ja target
  code.emit_constant({0x64, 0x48, 0x01, 0x3C, 0x25}, thread_countdown_offset);  // add %rdi, %fs:offset
}

// Equivalent to NativeSampleTable::may_contain().
void emit_free_fast_path(StubAssembler& code, const void* target) {
  const auto& filter = allocation_recorder.get_table().get_filter();
  static_assert(sizeof filter[0] == 2);
  code.emit_bytes({0x89, 0xF8, 0xC1, 0xE8, NativeSampleTable::kFilterShift});  // mov %edi, %eax; shr $shift, %eax
  code.emit_constant({0x25}, std::ssize(filter) - 1);                          // and $mask, %eax
  code.emit_relative({0x48, 0x8D, 0x0D}, filter.data());                       // lea filter(%rip), %rcx
  code.emit_bytes({0x66, 0x83, 0x3C, 0x41, 0x00});                             // cmpw $0, (%rcx,%rax,2)
  code.emit_relative({0x0F, 0x84}, target);                                    // je target
}

}  // namespace

void* create_hook_stub(HookKind kind, void* hook, void* target) {
  if ((kind != HookKind::kAllocate && kind != HookKind::kFree) || stub_count == kStubPageBytes / kStubBytes)
    return hook;
  // The page stays executable, because other threads may be running its stubs.
  if (mprotect(stub_page.data(), kStubPageBytes, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return hook;
  uint8_t* stub = &stub_page[stub_count++ * kStubBytes];
  StubAssembler code(stub);
  if (kind == HookKind::kAllocate) {
    emit_allocation_fast_path(code, target);
  } else {
    emit_free_fast_path(code, target);
  }
  code.emit_relative({0xE9}, hook);  // jmp hook
  mprotect(stub_page.data(), kStubPageBytes, PROT_READ | PROT_EXEC);
  return code.is_valid() ? stub : hook;
}
#else
void* create_hook_stub(HookKind /*kind*/, void* hook, void* /*target*/) { return hook; }
#endif

}  // namespace jvmwatch
