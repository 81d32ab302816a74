#pragma once

#include "analysis/heap/queries/object_walker.h"

namespace jvmwatch::heap {

// A Thread object, a local variable or a JNI local reference.
struct ThreadRoot {
  static constexpr uint32_t kThreadObject = UINT32_MAX;

  uint32_t thread;  // Dense
  uint32_t stack;   // Root::thread. A mounted virtual thread may have two: on its carrier, and then in the heap
  uint32_t depth;   // Of the frame, or kThreadObject
  ObjectId object;
};

// Assigns each join node that only one thread leads to, to the longest-lived root of that thread that leads to it. As
// in the dominator tree, no path passes through a Thread object.
class ThreadOwners {
 public:
  using Owner = uint32_t;  // An index into `roots` plus 1, or one of these:
  static constexpr Owner kNone = 0;
  static constexpr Owner kSeveralThreads = UINT32_MAX - 1;
  static constexpr Owner kGlobal = UINT32_MAX;  // A root that belongs to no thread leads to the node

  explicit ThreadOwners(const QueryContext& context);

  Owner get_owner(NodeId node) const { return owners_[node]; }

  // For ObjectWalker.
  Owner get_state(ObjectId join_node) const { return owners_[context_.get_node(join_node)]; }
  void visit_object(unsigned /*worker*/, const VisitedObject& /*object*/, Owner& /*owner*/) const {}
  void visit_link(unsigned worker, const Edge& edge, Owner owner);

  std::vector<ThreadRoot> roots;  // By thread: its Thread objects, and then its frames from the outermost
  uint32_t thread_count = 0;

 private:
  void list_roots();
  Owner merge_owners(Owner current, Owner added) const;

  const QueryContext& context_;
  ObjectWalker<Owner> walker_;
  Buffer<Owner> owners_;  // These three are indexed by node
  Bitmap is_thread_object_;
  Bitmap is_local_;
};

}  // namespace jvmwatch::heap
