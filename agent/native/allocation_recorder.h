#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "agent/events/mutator_clock.h"
#include "agent/native/java_stack_reader.h"
#include "agent/native/native_sample_table.h"
#include "agent/native/native_unwinder.h"
#include "agent/native/sample_selector.h"

namespace jvmwatch {

// What the allocator hooks do outside their fast path. Nothing here allocates, takes a lock, calls the JVM or changes
// errno. So a hook cannot recurse or deadlock: not inside another allocator, a signal handler or a forked child.
class AllocationRecorder {
 public:
  // Never destroyed, because a hook may still use it after set_context(nullptr).
  struct Context {
    const MutatorClock& clock;
    const NativeUnwinder& unwinder;
    JavaStackReader& java_stacks;
    AddressRange agent_code;  // An allocation with a frame in this range is not sampled
  };

  // Null ends the sampling.
  void set_context(const Context* context) { context_ = context; }

  // Both take a candidate, as SampleSelector defines it.
  void record_block(uintptr_t address, size_t size, uintptr_t caller);
  void record_mapping(uintptr_t address, size_t size, uintptr_t caller);

  void record_free(NativeSampleTable::Index index) { selector_.record_free(table_.release_sample(index)); }

  // Returns whether the range had a sample.
  bool record_unmapping(uintptr_t address, size_t size);

  SampleSelector& get_selector() { return selector_; }
  NativeSampleTable& get_table() { return table_; }

 private:
  std::optional<NativeSample> create_sample(size_t size, uintptr_t caller);

  NativeSampleTable table_;
  SampleSelector selector_;
  std::atomic<const Context*> context_ = nullptr;
};

// At a fixed address, which saves the hooks a load.
[[gnu::visibility("hidden")]] extern constinit AllocationRecorder allocation_recorder;

}  // namespace jvmwatch
