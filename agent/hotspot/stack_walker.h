#pragma once

#include <functional>

#include "agent/hotspot/code_cache.h"
#include "agent/hotspot/heap_regions.h"
#include "agent/hotspot/java_threads.h"

namespace jvmwatch {

// Reads Java stacks directly from memory, for a JVM that is held at a safepoint and so cannot serve JVMTI calls, or
// for a thread that reads its own stack where it must not call JVMTI.
class StackWalker {
 public:
  struct Frame {
    AddressRange slots;
    std::vector<BytecodeLocation> scopes;  // Innermost first; empty for a stub
  };

  struct RawFrame {
    AddressRange slots;
    CodeCache::BlobKind kind;
    uintptr_t blob = 0, pc = 0;
    BytecodeLocation location{};  // Only of an interpreted frame
  };

  // Throws if a required VMStructs entry is missing.
  StackWalker(const Jvm& jvm, const MethodMetadata& methods);

  // Innermost first. Stops at the first frame that it does not recognize.
  std::vector<Frame> read_frames(const JavaThreadList::Thread& thread) const;

  // These two do not allocate, and stop when `visit` returns false. `anchor` is the thread's JavaFrameAnchor.
  void visit_frames(uintptr_t anchor, uintptr_t stack_end, const std::function<bool(const RawFrame&)>& visit) const;
  void visit_scopes(const RawFrame& frame, const std::function<bool(BytecodeLocation)>& visit) const;

  // Like read_frames(), for the frames in the heap of an unmounted virtual thread. They end at `frames_end`, within
  // `slots`.
  std::vector<Frame> read_chunk_frames(AddressRange slots, uintptr_t frames_end) const;

 private:
  struct Registers {
    uintptr_t sp, fp, pc;
  };

  Registers read_anchor(uintptr_t anchor) const;
  RawFrame read_interpreted_frame(const Registers& registers) const;
  Frame read_scopes(const RawFrame& frame) const;

  const MethodMetadata& methods_;
  const CodeCache code_cache_;
  const size_t anchor_sp_, anchor_fp_, anchor_pc_, wrapper_anchor_;
  const uintptr_t call_stub_pc_;
};

}  // namespace jvmwatch
