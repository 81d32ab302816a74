#pragma once

#include <vector>

#include "agent/hotspot/heap_regions.h"
#include "agent/hotspot/jvm.h"

namespace jvmwatch {

// The parts of the heap that hold objects, in address order. Outside them, memory is uncommitted or has stale copies.
// For CMS and Shenandoah before JDK 17 the ranges include free space. Call at a safepoint.
std::vector<AddressRange> find_used_ranges(const Jvm& jvm);

}  // namespace jvmwatch
