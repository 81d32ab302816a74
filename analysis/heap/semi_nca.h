#pragma once

#include "os/buffer.h"

namespace jvmwatch::heap {

// Returns the immediate dominator of each node, in near linear time. Every node must be reachable from node 0, which
// has no predecessor.
Buffer<uint32_t> run_semi_nca(CompactMultimap successors, uint32_t node_count);

}  // namespace jvmwatch::heap
