#pragma once

#include <string>

#include "exporters/text/style.h"
#include "jvmwatch/v1/heap.pb.h"

namespace jvmwatch {

// The sections for --class, --waste and --threads. Empty if `analysis` answers none of them.
std::string format_heap_queries(const v1::HeapAnalysis& analysis, int max_rows, Style style);

}  // namespace jvmwatch
