#pragma once

#include <string>

#include "analysis/memory/heap_candidates.h"

namespace jvmwatch {

// How to stop `candidate` from growing, by the kind of its holder.
std::string format_leak_advice(const HeapCandidate& candidate);

// Adds the evidence and the advice on G1's humongous objects, if their padding is a significant part of the heap.
bool add_region_padding_evidence(const Evidence& evidence, v1::Report& report);

}  // namespace jvmwatch
