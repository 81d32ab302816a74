#pragma once

#include "analysis/heap/graph.h"

namespace jvmwatch::heap {

// Leaves one frame root for each object and thread, with the outermost frame's depth and the label of the outermost
// application frame, or else of the outermost frame.
void merge_frame_roots(Graph& graph);

// Removes the frame roots of long-lived thread-local values, which a frame only borrows: collections, and the values of
// a ThreadLocal that also has a value in a thread that is not using it. They stay reachable through their threads.
void remove_borrowed_thread_locals(Graph& graph);

}  // namespace jvmwatch::heap
