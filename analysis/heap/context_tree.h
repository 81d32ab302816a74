#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "analysis/heap/name_table.h"
#include "os/workers.h"

namespace jvmwatch::heap {

using ContextId = uint32_t;  // 0 is the empty set. A context's id is greater than its parent's

// An object's *context* is the set of its dominators' classes. A class retains every object whose context contains it.
// Threads may extend the tree concurrently, each through its own Cursor.
class ContextTree {
 public:
  struct Node {
    ContextId parent;
    TypeId type;
  };

  class Cursor {
   public:
    explicit Cursor(ContextTree& tree) : tree_(tree), cache_(kCacheSize) {}

    ContextId get_child(ContextId parent, TypeId type) {
      Step& cached = cache_[(parent * 0x9E3779B1U + type * 0x85EBCA6BU) >> (32 - kCacheBits)];
      if (cached.parent != parent || cached.type != type || cached.child == 0) {
        const std::lock_guard lock(tree_.lock_);
        tree_.nodes_.reserve(1);
        const auto [entry, is_new] = tree_.children_.try_emplace({parent, type}, tree_.nodes_.size());
        if (is_new) tree_.nodes_.push({parent, type});
        cached = {parent, type, entry->second};
      }
      return cached.child;
    }

    Node get_node(ContextId id) {
      if (id >= known_nodes_.size()) {
        const std::lock_guard lock(tree_.lock_);
        known_nodes_.append(std::span(tree_.nodes_).subspan(known_nodes_.size()));
      }
      return known_nodes_[id];
    }

   private:
    static constexpr int kCacheBits = 14;
    static constexpr size_t kCacheSize = size_t{1} << kCacheBits;

    struct Step {
      ContextId parent;
      TypeId type;
      ContextId child;
    };

    ContextTree& tree_;
    Buffer<Step> cache_;
    Buffer<Node> known_nodes_;  // A copy, because the tree's nodes move when it grows
  };

 private:
  SpinLock lock_;
  Buffer<Node> nodes_{1};
  boost::unordered_flat_map<std::pair<ContextId, TypeId>, ContextId> children_;
};

}  // namespace jvmwatch::heap
