#include "agent/native/allocation_recorder.h"

#include <algorithm>
#include <cerrno>

namespace jvmwatch {

constinit AllocationRecorder allocation_recorder;

std::optional<NativeSample> AllocationRecorder::create_sample(size_t size, uintptr_t caller) {
  const Context* context = context_;
  if (context == nullptr) return std::nullopt;
  const SampleSelector::Group group = SampleSelector::compute_group(caller, size);
  const auto weight = selector_.select_candidate(size, group, table_.get_min_weight());
  if (!weight) return std::nullopt;
  const int error_code = errno;
  NativeSample sample{
      .allocation_time = context->clock.now(), .size = static_cast<double>(size), .weight = *weight, .group = group};
  const auto unwound = context->unwinder.read_return_addresses(caller, sample.stack.return_addresses);
  sample.stack.native_frame_count = unwound.address_count;
  const bool is_from_agent = std::ranges::any_of(sample.stack.get_return_addresses(), [&](uintptr_t address) {
    return address >= context->agent_code.start && address < context->agent_code.end;
  });
  if (is_from_agent) {
    selector_.record_free(group);  // The stack has cost as much as that of a freed sample
  } else {
    context->java_stacks.read_frames(unwound.outermost, sample.stack);
  }
  errno = error_code;
  return is_from_agent ? std::nullopt : std::optional(sample);
}

void AllocationRecorder::record_block(uintptr_t address, size_t size, uintptr_t caller) {
  auto sample = create_sample(size, caller);
  if (!sample) return;
  sample->address = address;
  table_.add_sample(*sample);
}

// Any part of a mapping can be unmapped. So its weight is divided among random bytes, one in each equal part, and an
// unmapping removes those that it covers.
void AllocationRecorder::record_mapping(uintptr_t address, size_t size, uintptr_t caller) {
  constexpr size_t kMinPartBytes = 1 << 20, kMaxPartCount = 8;
  auto sample = create_sample(size, caller);
  if (!sample) return;
  const size_t part_count = std::clamp<size_t>(size / kMinPartBytes, 1, kMaxPartCount), part_bytes = size / part_count;
  sample->is_mapping = true;
  sample->size /= part_count;
  sample->weight /= part_count;
  for (size_t part = 0; part < part_count; ++part) {
    const auto offset = static_cast<size_t>(selector_.draw_uniform() * part_bytes);
    if (part > 0) selector_.record_sample(sample->group);
    sample->address = (address + part * part_bytes + offset) | 1;  // No block starts at an odd address
    table_.add_sample(*sample);
  }
}

bool AllocationRecorder::record_unmapping(uintptr_t address, size_t size) {
  if (!table_.has_mappings()) return false;
  size_t next_index = 0;
  while (const auto index = table_.detach_next_mapping(address, size + size % 2, next_index)) record_free(*index);
  return next_index != 0;
}

}  // namespace jvmwatch
