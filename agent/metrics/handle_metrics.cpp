#include "agent/metrics/handle_metrics.h"

#include "agent/hotspot/handle_hooks.h"
#include "agent/metrics/named_counts.h"
#include "os/descriptor_table.h"
#include "os/mapping_table.h"

namespace jvmwatch {

void MappingMetrics::set_scanned_count(int64_t count) { unhooked_count_ = count - get_hooked_mapping_count(); }

void MappingMetrics::collect(v1::Measures& measures, MonotonicTime /*now*/) {
  if (const int64_t count = unhooked_count_; count != kUnknown) {
    measures.mutable_sample()->mutable_process()->set_mappings(count + get_hooked_mapping_count());
  }
}

bool MappingPoller::poll(PollContext& context, MonotonicTime /*now*/) {
  v1::Measures& measures = context.values.measures;
  if (const auto limit = read_mapping_limit()) measures.mutable_sample()->mutable_process()->set_max_mappings(*limit);
  measures.clear_mappings_by_kind();
  if (const auto counts = count_mappings()) {
    metrics_.set_scanned_count(counts->total_count);
    for (const auto& [kind, count] : counts->count_by_kind)
      add_count(*measures.mutable_mappings_by_kind(), kind, count);
  }
  return true;
}

bool DescriptorPoller::poll(PollContext& context, MonotonicTime /*now*/) {
  hook_new_jdk_libraries();  // An agent that was attached gets no NativeMethodBind events
  NamedCounts& counts = *context.values.measures.mutable_descriptors_by_kind();
  counts.Clear();
  for (const auto& [kind, count] : count_descriptors_by_kind()) add_count(counts, kind, count);
  return true;
}

}  // namespace jvmwatch
