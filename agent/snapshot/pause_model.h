#pragma once

#include <cstdint>
#include <optional>

#include "base/time.h"

namespace jvmwatch {

// The Java stacks that a search for GC roots walks.
struct StackTotals {
  int64_t thread_count = 0;
  int64_t frame_count = 0;
  // From JDK 16 on, the JVM first suspends all threads and walks their stacks for scalar-replaced objects.
  bool has_escape_barrier = false;
};

// The pause of an earlier snapshot, and the model's value for it.
struct PauseMeasurement {
  Duration modeled{};
  Duration measured{};
};

// The time for which the search for GC roots and the fork stop the application.
Duration model_fork_pause(const StackTotals& stacks, int64_t page_table_bytes);

// Raises `modeled` if the previous snapshot took longer than its model.
Duration correct_pause(Duration modeled, const std::optional<PauseMeasurement>& previous);

Duration model_copy_pause(int64_t heap_bytes);
Duration model_analysis_time(int64_t heap_bytes);
Duration model_dump_pause(int64_t heap_bytes);

}  // namespace jvmwatch
