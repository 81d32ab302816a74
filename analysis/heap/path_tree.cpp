#include "analysis/heap/path_tree.h"

#include <boost/unordered/unordered_flat_map.hpp>

namespace jvmwatch::heap {
namespace {

// Above the soft limit only short paths get their own nodes, since those name the holders. Above the hard limit none
// do.
constexpr PathId kSoftNodeLimit = 150'000;
constexpr PathId kHardNodeLimit = 400'000;
constexpr uint16_t kReducedMaxDepth = 10;
constexpr uint16_t kMaxDepth = 200;

// A syntax tree or a graph of many classes has a different path to nearly every object. A (field, class)
// pair that occurs more often than this in a recursive structure is merged into an overflow node.
constexpr uint32_t kMaxOccurrences = 16;

// Further classes among the elements of one collection are merged, so that they leave nodes for other paths.
constexpr uint32_t kMaxElementClasses = 32'768;

}  // namespace

struct PathTree::Index {
  SpinLock lock;
  boost::unordered_flat_map<std::array<uint32_t, 3>, PathId> children;
  boost::unordered_flat_map<std::array<uint32_t, 2>, uint32_t> occurrences;
  boost::unordered_flat_map<PathId, uint32_t> element_class_counts;  // By the parent
};

PathTree::PathTree(const NameTable* names, size_t capacity)
    : names_(names), nodes_(Buffer<PathNode>::create_sparse(capacity)), index_(std::make_unique<Index>()) {}
PathTree::PathTree(PathTree&&) noexcept = default;
PathTree::~PathTree() = default;

// Returns the ancestor that `step` repeats, or 0.
PathId PathTree::find_recursion_target(const PathNode& step) const {
  const Label& label = names_->get_label(step.label);
  if (step.parent == 0) return 0;
  if (label.kind == v1::PathStep::FIELD && nodes_[step.parent].type == step.type) return step.parent;

  // JDK fields repeat without recursion, as in maps of maps, so they need more repetitions.
  int repeats_needed = label.is_outside_jdk() ? 1 : 3;
  PathId nearest = 0;
  for (PathId ancestor = step.parent; ancestor != 0; ancestor = nodes_[ancestor].parent) {
    const PathNode& node = nodes_[ancestor];
    if (node.label == step.label && node.type == step.type) {
      if (nearest == 0) nearest = ancestor;
      if (--repeats_needed == 0) return nearest;
    }
    // Folding across a field from outside the JDK would attribute its memory to another field.
    if (!label.is_outside_jdk() && names_->get_label(node.label).is_outside_jdk()) break;
  }
  return 0;
}

PathId PathTree::add_node(PathNode step) {
  const PathNode& parent = nodes_[step.parent];
  step.depth = parent.depth + 1;
  step.fingerprint = (parent.fingerprint * 0x9E3779B1U + names_->get_label(step.label).fingerprint) * 0x85EBCA6BU +
                     names_->get_traits(step.type).fingerprint;
  step.route = parent.route.append(names_->get_traits(parent.type), names_->get_label(step.label));
  nodes_[size_] = step;
  return size_++;
}

PathId PathTree::find_or_add(PathId parent, uint32_t link, TypeId type, LabelId indirect_label) {
  const std::lock_guard lock(index_->lock);
  auto& children = index_->children;
  if (const auto cached = children.find({parent, link, type}); cached != children.end()) return cached->second;

  const bool is_indirect = (link & kIndirectFlag) != 0;
  const PathNode step{parent, is_indirect ? indirect_label : link, type, is_indirect ? link & ~kIndirectFlag : 0};
  // These two cases are not cached: there may be a distinct step for each class.
  const PathNode& parent_node = nodes_[parent];
  if (parent_node.label == kOtherFields && parent_node.root_path == 0) {
    return find_or_add_overflow_node(parent_node.parent, type);
  }
  if (parent != 0 && !is_indirect && names_->get_label(link).is_in_collection) {
    uint32_t& class_count = index_->element_class_counts[parent];
    if (class_count == kMaxElementClasses) return find_or_add_overflow_node(parent, kUnknownType);
    ++class_count;
  }
  const PathId child = fold_step(step);
  // A new node must be indexed. A folded step can be recomputed.
  if (child == size_ - 1 || children.size() < kMaxFoldedNodes) children[{parent, link, type}] = child;
  return child;
}

PathId PathTree::fold_step(const PathNode& step) {
  const PathNode& parent = nodes_[step.parent];
  if (const PathId ancestor = find_recursion_target(step)) {
    mark_repeating(ancestor, step.label);
    return ancestor;
  }
  if (const Label& label = names_->get_label(step.label);
      label.is_field() && label.is_outside_jdk() && ++index_->occurrences[{step.label, step.type}] > kMaxOccurrences) {
    if (const PathId root = find_recursion_root(step.parent)) return find_or_add_overflow_node(root, step.type);
  }
  const uint16_t max_depth = size_ >= kHardNodeLimit ? 0 : size_ >= kSoftNodeLimit ? kReducedMaxDepth : kMaxDepth;
  return parent.depth < max_depth ? add_node(step) : find_or_add_overflow_node(step.parent, step.type);
}

// Returns the first node of the recursive structure that contains `path`, or 0 if there is none.
PathId PathTree::find_recursion_root(PathId path) const {
  constexpr int kMaxCycleLength = 6;
  PathId root = 0;
  for (int distance = 0; path != 0 && distance < kMaxCycleLength; path = nodes_[path].parent, ++distance) {
    if (nodes_[path].repeat_label != 0) std::tie(root, distance) = std::pair(path, 0);
    if (names_->get_label(nodes_[path].label).kind == v1::PathStep::STATIC_FIELD) break;  // Classes link to each other
  }
  return root;
}

// An overflow node holds all objects of `type` below `parent`, regardless of their path.
PathId PathTree::find_or_add_overflow_node(PathId parent, TypeId type) {
  if (size_ >= kHardNodeLimit) type = kUnknownType;
  const auto [entry, is_new] = index_->children.try_emplace({parent, kOtherFields, type}, 0);
  if (is_new) entry->second = add_node({parent, kOtherFields, type});
  return entry->second;
}

}  // namespace jvmwatch::heap
