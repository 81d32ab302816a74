#pragma once

#include <vector>

#include "analysis/memory/evidence.h"
#include "analysis/memory/growth.h"

namespace jvmwatch {

struct NativeSuspects {
  std::vector<v1::Suspect> suspects;  // The most likely leak first
  double growth_bytes = 0;            // Of all call sites, also those that are too small to be suspects
  bool has_growing_suspect = false;
};

// Ranks the call sites of `evidence.native_allocations`, by the rules of the Java heap. `usage_growth` is that of the
// memory breakdown.
NativeSuspects find_native_suspects(const Evidence& evidence, const Growth& usage_growth);

}  // namespace jvmwatch
