#pragma once

#include "exporters/metrics/metric_writer.h"

namespace jvmwatch {

// Writes a group of jvmwatch_* families. Each is defined in a *_families.cpp file and listed in family_registry.cpp.
using FamilyGroup = void(const v1::Measures& measures, MetricWriter& writer);

FamilyGroup write_process_families, write_pause_families, write_safepoint_families, write_heap_families,
    write_agent_families, write_triage_families;

}  // namespace jvmwatch
