#pragma once

#include <optional>

#include "analysis/memory/evidence.h"

// Distinguishes the working set of a running call from long-lived state that a thread's stack happens to hold.
namespace jvmwatch {

// Whether `suspect` is released when calls that are still running return. `age` is that of its objects, if known.
bool is_operation(const Evidence& evidence, const v1::Suspect& suspect, const v1::HeapHolder& holder,
                  std::optional<Duration> age);

// The method to name for an operation: the outermost one of the application's that retains it or, if only library
// methods do, their nearest caller in the application.
std::string find_operation_method(const Evidence& evidence, const v1::Suspect& suspect, const v1::HeapHolder& holder);

}  // namespace jvmwatch
