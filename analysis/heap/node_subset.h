#pragma once

#include "analysis/heap/links.h"

namespace jvmwatch::heap {

// Numbers the members of a set of nodes consecutively, so that arrays about them need no element for other nodes.
class NodeSubset {
 public:
  NodeSubset() = default;
  explicit NodeSubset(Bitmap members) : members_(std::move(members)), first_indexes_(members_.get_word_count()) {
    for (size_t word = 0; word < first_indexes_.size(); ++word) {
      first_indexes_[word] = size_;
      size_ += count_bits(members_.get_word(word * 64));
    }
  }

  uint32_t size() const { return size_; }
  bool contains(NodeId node) const { return members_.test(node); }
  // The number of members below `node`.
  [[gnu::always_inline]] uint32_t get_index(NodeId node) const {
    return first_indexes_[node / 64] + count_bits(members_.get_word(node) & (get_bit_mask(node) - 1));
  }

  // In the order of their indexes.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    members_.for_each(visit);
  }
  Buffer<NodeId> list_members() const {
    Buffer<NodeId> members;
    for_each([&](NodeId node) { members.push(node); });
    return members;
  }

 private:
  Bitmap members_;
  Buffer<uint32_t> first_indexes_;
  uint32_t size_ = 0;
};

// Returns `nodes`, node 0, and their ancestors in the tree that `parents` describes.
inline NodeSubset add_ancestors(Bitmap nodes, const Buffer<NodeId>& parents) {
  nodes.set_exclusively(0);
  nodes.for_each([&](NodeId node) {
    while (nodes.set_exclusively(parents[node])) node = parents[node];
  });
  return NodeSubset(std::move(nodes));
}

}  // namespace jvmwatch::heap
