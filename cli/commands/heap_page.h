#pragma once

#include <string>

#include "jvmwatch/v1/heap.pb.h"

namespace jvmwatch {

// Writes the HTML page, unless `path` is empty. Its size is bounded: it omits the smallest classes if it must.
void write_heap_page(const std::string& path, v1::HeapAnalysis analysis);

}  // namespace jvmwatch
