#pragma once

#include "analysis/heap/links.h"
#include "os/workers.h"

namespace jvmwatch::heap {

// Returns the immediate dominator of each node, and 0 for node 0, from which every node must be reachable.
Buffer<NodeId> find_immediate_dominators(const Links& links, const Workers& workers);

}  // namespace jvmwatch::heap
