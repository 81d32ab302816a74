#include "agent/incidents/handle_tracker.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "agent/jvm/jni_support.h"
#include "os/mapping_table.h"

namespace jvmwatch {

HandleSampler::Sample HandleTracker::capture_sample(JNIEnv* jni, const DescriptorIdentity& identity, double weight) {
  const LocalFrame frame(jni);
  return {stacks_.capture_stack(jni), identity, static_cast<pid_t>(syscall(SYS_gettid)), clock_.now(), weight};
}

void HandleTracker::on_descriptor_opened(JNIEnv* jni, int descriptor) {
  const auto weight = descriptors_.select_handle(descriptor, clock_.now());
  const auto identity = weight ? identify_descriptor(descriptor) : std::nullopt;
  if (identity) descriptors_.add_sample(descriptor, capture_sample(jni, *identity, *weight));
}

void HandleTracker::on_mapped(JNIEnv* jni, uintptr_t address) {
  if (const auto weight = mappings_.select_handle(address, clock_.now())) {
    mappings_.add_sample(address, capture_sample(jni, {.kind = "file"}, *weight));
  }
}

HandleUsage HandleTracker::read_usage(v1::Resource resource) const {
  HandleUsage usage = read_samples(resource);
  usage.count_by_kind = resource == v1::RESOURCE_MEMORY_MAPPINGS
                            ? count_mappings().value_or(MappingCounts()).count_by_kind
                            : count_descriptors_by_kind();
  return usage;
}

HandleUsage HandleTracker::read_samples(v1::Resource resource) const {
  HandleUsage usage;
  if (resource == v1::RESOURCE_MEMORY_MAPPINGS) {
    mappings_.read_samples(clock_.now(), [](uint64_t, const HandleSampler::Sample&) { return true; }, usage);
    return usage;
  }
  // close() is not hooked, and code that is not hooked may have reused the number.
  const auto is_open = [](uint64_t descriptor, const HandleSampler::Sample& sample) {
    return identify_descriptor(static_cast<int>(descriptor)) == sample.identity;
  };
  descriptors_.read_samples(clock_.now(), is_open, usage);
  return usage;
}

}  // namespace jvmwatch
