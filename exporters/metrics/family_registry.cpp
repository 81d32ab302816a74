#include "exporters/metrics/family_registry.h"

#include "exporters/metrics/families.h"

namespace jvmwatch {

void write_jvmwatch_families(const v1::Measures& measures, MetricWriter& writer) {
  constexpr FamilyGroup* kGroups[] = {write_process_families, write_pause_families, write_safepoint_families,
                                      write_heap_families,    write_agent_families, write_triage_families};
  for (FamilyGroup* write_group : kGroups) write_group(measures, writer);
}

}  // namespace jvmwatch
