#pragma once

#include <memory>

#include "analysis/heap/path_route.h"
#include "os/workers.h"

namespace jvmwatch::heap {

using PathId = uint32_t;  // 0 is the empty path, the parent of the roots. A path's id is greater than its parent's

struct PathNode {
  PathId parent;
  LabelId label;
  TypeId type;
  PathId root_path;      // In a folded dominator tree, set if the parent does not refer to the objects directly
  LabelId repeat_label;  // If not 0, the field that links the objects to further objects of this node
  uint32_t fingerprint;  // Hash of the whole path, independent of the insertion order
  uint16_t depth;
  PathRoute route;
};

// A trie of (label, class) paths, in which equivalent objects share a node. Threads may extend it concurrently.
class PathTree {
 public:
  // Folds recursion, and merges new steps once the tree is large, so that its size is bounded for any heap.
  static PathTree make_folding(const NameTable& names) { return {&names, kMaxFoldedNodes}; }

  PathTree(PathTree&&) noexcept;
  ~PathTree();

  // A per-thread handle that caches recent lookups.
  class Cursor {
   public:
    explicit Cursor(PathTree& tree) : tree_(tree), cache_(kCacheSize) {}

    PathId get_child(PathId parent, LabelId label, TypeId type) { return find({parent, label, type}); }

    // The objects are reached along `root_path`, a path in another tree, which ends with `label`.
    PathId get_indirect_child(PathId parent, PathId root_path, LabelId label, TypeId type) {
      return find({parent, root_path | kIndirectFlag, type}, label);
    }

   private:
    static constexpr size_t kCacheSize = 16384;

    struct Step {
      PathId parent;
      uint32_t link;
      TypeId type;
      PathId child;
    };

    [[gnu::always_inline]] PathId find(Step step, LabelId indirect_label = 0) {
      Step& cached = cache_[(step.parent * 0x9E3779B1U + step.link * 0x85EBCA6BU + step.type * 0xC2B2AE35U) >> 18];
      if (cached.parent != step.parent || cached.link != step.link || cached.type != step.type || cached.child == 0)
          [[unlikely]] {
        step.child = tree_.find_or_add(step.parent, step.link, step.type, indirect_label);
        cached = step;
      }
      return cached.child;
    }

    PathTree& tree_;
    Buffer<Step> cache_;
  };

  // Keeps an earlier label. Not thread-safe.
  void mark_repeating(PathId id, LabelId label) {
    if (nodes_[id].repeat_label == 0) nodes_[id].repeat_label = label;
  }

  const PathNode& operator[](PathId id) const { return nodes_[id]; }
  size_t capacity() const { return nodes_.size(); }
  PathId size() const { return size_; }  // Invalid while threads extend the tree

 private:
  static constexpr size_t kMaxFoldedNodes = size_t{1} << 20;
  static constexpr uint32_t kIndirectFlag = 1U << 31;

  struct Index;

  PathTree(const NameTable* names, size_t capacity);

  PathId find_or_add(PathId parent, uint32_t link, TypeId type, LabelId indirect_label);
  PathId find_recursion_target(const PathNode& step) const;
  PathId fold_step(const PathNode& step);
  PathId find_recursion_root(PathId path) const;
  PathId find_or_add_overflow_node(PathId parent, TypeId type);
  PathId add_node(PathNode step);

  const NameTable* names_;
  Buffer<PathNode> nodes_;  // Never reallocated
  PathId size_ = 1;
  std::unique_ptr<Index> index_;
};

}  // namespace jvmwatch::heap
