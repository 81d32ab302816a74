#pragma once

#include "jvmwatch/v1/heap.pb.h"

namespace jvmwatch {

// Fills `later.growth` with the holders that changed, matched by name. An unlisted holder counts as empty.
void add_growth(const v1::HeapAnalysis& earlier, v1::HeapAnalysis& later);

}  // namespace jvmwatch
