#include "agent/hotspot/stack_walker.h"

#include "base/error.h"

namespace jvmwatch {
namespace {

// Word indexes from the frame pointer.
constexpr int kCallerSpSlot = -1;
constexpr int kMethodSlot = -3;
constexpr int kBytecodePointerSlots[] = {-7, -8, -9};  // Depends on the JDK and the processor
#ifdef __aarch64__
constexpr int kCallWrapperSlot = -8;
#else
constexpr int kCallWrapperSlot = -6;
#endif

uintptr_t read_slot(uintptr_t base, int index) { return read_memory<uintptr_t>(base + index * int{sizeof(void*)}); }

uintptr_t read_call_stub_pc(const VmStructs& structs) {
  const uintptr_t address = structs.find_address("StubRoutines::_call_stub_return_address");
  if (address == 0) throw_error("VMStructs has no entry for StubRoutines::_call_stub_return_address");
  return read_memory<uintptr_t>(address);
}

}  // namespace

StackWalker::StackWalker(const Jvm& jvm, const MethodMetadata& methods)
    : methods_(methods),
      code_cache_(jvm),
      anchor_sp_(jvm.structs.get_offset("JavaFrameAnchor::_last_Java_sp")),
      anchor_fp_(jvm.structs.get_offset("JavaFrameAnchor::_last_Java_fp")),
      anchor_pc_(jvm.structs.get_offset("JavaFrameAnchor::_last_Java_pc")),
      wrapper_anchor_(jvm.structs.get_offset("JavaCallWrapper::_anchor")),
      call_stub_pc_(read_call_stub_pc(jvm.structs)) {}

// The JVM fills in the anchor's pc lazily, from the return address.
StackWalker::Registers StackWalker::read_anchor(uintptr_t anchor) const {
  const auto sp = read_memory<uintptr_t>(anchor + anchor_sp_), pc = read_memory<uintptr_t>(anchor + anchor_pc_);
  return {sp, read_memory<uintptr_t>(anchor + anchor_fp_), pc != 0 || sp == 0 ? pc : read_slot(sp, -1)};
}

// The expression stack is below the frame pointer, and the locals are above the return address.
StackWalker::RawFrame StackWalker::read_interpreted_frame(const Registers& registers) const {
  BytecodeLocation location{read_slot(registers.fp, kMethodSlot), -1};
  for (const int slot : kBytecodePointerSlots) {
    if (location.index < 0)
      location.index = methods_.find_bytecode_index(location.method, read_slot(registers.fp, slot));
  }
  return {.slots = {registers.sp, registers.fp + (2 + methods_.get_local_count(location.method)) * sizeof(void*)},
          .kind = CodeCache::BlobKind::kInterpreter,
          .location = location};
}

void StackWalker::visit_scopes(const RawFrame& frame, const std::function<bool(BytecodeLocation)>& visit) const {
  if (frame.kind == CodeCache::BlobKind::kInterpreter) {
    visit(frame.location);
  } else if (frame.kind != CodeCache::BlobKind::kStub) {
    code_cache_.visit_scopes(frame.blob, frame.pc, frame.slots.start, visit);
  }
}

StackWalker::Frame StackWalker::read_scopes(const RawFrame& frame) const {
  Frame result{frame.slots};
  visit_scopes(frame, [&](BytecodeLocation location) {
    result.scopes.push_back(location);
    return true;
  });
  return result;
}

std::vector<StackWalker::Frame> StackWalker::read_frames(const JavaThreadList::Thread& thread) const {
  std::vector<Frame> frames;
  visit_frames(thread.anchor, thread.stack_end, [&](const RawFrame& frame) {
    frames.push_back(read_scopes(frame));
    return true;
  });
  return frames;
}

void StackWalker::visit_frames(uintptr_t anchor, uintptr_t stack_end,
                               const std::function<bool(const RawFrame&)>& visit) const {
  using enum CodeCache::BlobKind;
  uintptr_t previous_sp = 0;
  for (Registers registers = read_anchor(anchor); registers.sp > previous_sp && registers.sp < stack_end;) {
    const auto [sp, fp, pc] = registers;
    previous_sp = sp;
    const uintptr_t blob = code_cache_.find_blob(pc);
    if (blob == 0) break;
    const CodeCache::BlobKind kind = code_cache_.get_kind(blob);
    const bool uses_fp = pc == call_stub_pc_ || kind == kInterpreter;
    if (uses_fp && (fp < sp || fp >= stack_end)) break;
    if (pc == call_stub_pc_) {
      // The JVM called Java here. The wrapper has the anchor of the Java frames before that call.
      registers = read_anchor(read_slot(fp, kCallWrapperSlot) + wrapper_anchor_);
    } else if (kind == kInterpreter) {
      if (!visit(read_interpreted_frame(registers))) break;
      registers = {read_slot(fp, kCallerSpSlot), read_slot(fp, 0), read_slot(fp, 1)};
    } else {
      const uintptr_t caller_sp = sp + code_cache_.get_frame_bytes(blob);
      if (caller_sp == sp || caller_sp > stack_end) break;
      if (!visit({.slots = {sp, caller_sp}, .kind = kind, .blob = blob, .pc = pc})) break;
      registers = {caller_sp, read_slot(caller_sp, -2), read_slot(caller_sp, -1)};
    }
  }
}

// In a chunk, the frame pointer and the caller's stack pointer of an interpreted frame are offsets in words. `sp` is
// where the callee's frame ends; `own_sp` is higher if an interpreted callee has extended the frame for its locals.
std::vector<StackWalker::Frame> StackWalker::read_chunk_frames(AddressRange slots, uintptr_t frames_end) const {
  using enum CodeCache::BlobKind;
  constexpr uintptr_t kMinInterpretedFrameBytes = 9 * sizeof(void*);
  std::vector<Frame> frames;
  for (uintptr_t sp = slots.start, own_sp = sp; sp < frames_end && own_sp >= slots.start && own_sp < frames_end;) {
    const uintptr_t pc = read_slot(sp, -1), blob = code_cache_.find_blob(pc);
    if (blob == 0) break;
    const CodeCache::BlobKind kind = code_cache_.get_kind(blob);
    if (kind == kInterpreter) {
      const uintptr_t fp = sp + (read_slot(sp, -2) - 2) * sizeof(void*);
      if (fp < sp + kMinInterpretedFrameBytes || fp >= frames_end) break;
      Frame& frame = frames.emplace_back(read_scopes(read_interpreted_frame({own_sp, fp, pc})));
      frame.slots.end = std::min(frame.slots.end, slots.end);
      own_sp = fp + read_slot(fp, kCallerSpSlot) * sizeof(void*);
      sp = fp + 2 * sizeof(void*);
    } else {
      const uintptr_t caller_sp = own_sp + code_cache_.get_frame_bytes(blob);
      if (caller_sp <= std::max(sp, own_sp) || caller_sp > slots.end) break;
      // The word below the return address may hold a reference that the callee saved.
      frames.push_back({{own_sp == sp ? sp - 2 * sizeof(void*) : own_sp, caller_sp - 2 * sizeof(void*)}});
      if (kind != kStub) frames.back().scopes = code_cache_.read_scopes(blob, pc, own_sp);
      sp = own_sp = caller_sp;
    }
  }
  return frames;
}

}  // namespace jvmwatch
