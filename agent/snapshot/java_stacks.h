#pragma once

#include "agent/hotspot/stack_walker.h"
#include "analysis/jvm/class_origins.h"
#include "analysis/jvm/stacks.h"

namespace jvmwatch {

// The threads and stacks of a JVM, read from memory: in a frozen JVM, or in a child process that was forked at a
// safepoint and has started no thread.
class JavaStacks {
 public:
  struct Stack {
    JavaThreadList::Thread thread;
    std::string name;
    std::vector<StackWalker::Frame> frames;
  };

  // Throws if a required VMStructs entry is missing.
  JavaStacks(const Jvm& jvm, const HeapLayout& layout);
  JavaStacks(const JavaStacks&) = delete;

  const std::vector<Stack>& get_stacks() const { return stacks_; }
  const JavaThreadList& get_thread_list() const { return thread_list_; }
  const ClassOrigins& get_origins() const { return origins_; }

  v1::StackFrame describe_frame(BytecodeLocation location) const;
  Frames describe_frames(std::span<const BytecodeLocation> locations) const;

  // `chunk` is a jdk.internal.vm.StackChunk, and `slots` the used part of its stack.
  std::vector<StackWalker::Frame> read_chunk_frames(uintptr_t chunk, AddressRange slots) const;

 private:
  const MethodMetadata methods_;
  const JavaThreadList thread_list_;
  const StackWalker walker_;
  std::vector<Stack> stacks_;
  ClassOrigins origins_;
};

// Innermost first, inlined methods included.
std::vector<BytecodeLocation> list_locations(std::span<const StackWalker::Frame> frames, size_t max_count = SIZE_MAX);

}  // namespace jvmwatch
