#pragma once

#include <string_view>

#include "analysis/jvm/stacks.h"
#include "analysis/memory/evidence.h"

// Classifies a suspect by its holder path and allocation stacks.
namespace jvmwatch {

bool has_path_step(const v1::Suspect& suspect, v1::PathStep::Kind kind);

// Whether a step's name or class name contains `substring`.
bool has_path_name(const v1::Suspect& suspect, std::string_view substring);

// The suspect's top allocation stack, or the failure's stack if it has none.
const Frames& get_allocation_frames(const Evidence& evidence, const v1::Suspect& suspect);

// Whether a stack with at least kMinSuspectFraction of the suspect's weight has the same origin as `frames`.
bool is_allocated_at(const v1::Suspect& suspect, const Frames& frames);

// If `suspect` is a queue or finalizer backlog, adds the threads that should drain it.
void add_consumer_threads(const Evidence& evidence, const v1::HeapHolder& holder, v1::Suspect& suspect);

}  // namespace jvmwatch
