#pragma once

#include "analysis/heap/folded_heap.h"

namespace jvmwatch::heap {

using Steps = google::protobuf::RepeatedPtrField<v1::PathStep>;

// The path from a GC root to a node of FoldedHeap::root_paths, with each collection as one step.
//
// The *entries* are the objects that accumulate: the first fan-out, or a later one that is much steeper. For 16 topics
// with 5,000 events each these are the events, but for 2,000 sessions with 20 attributes each they are the sessions.
// The *owner* is the field that refers to their collection or, without entries, the last field.
class HolderPath {
 public:
  HolderPath(const FoldedHeap& heap, const NameTable& names, PathId node);

  const Steps& get_steps() const { return steps_; }
  PathId get_node(int index) const { return nodes_[index]; }
  const Label& get_label(int index) const { return names_.get_label(heap_.root_paths[nodes_[index]].label); }
  std::optional<int> get_entry_index() const { return entry_; }

  // THREAD or STACK_LOCAL, if the path starts with one and has no static field.
  std::optional<v1::PathStep::Kind> get_thread_root_kind() const;

  // The application's last field or else the root, followed by the owner unless that adds nothing. `frame_root`, if not
  // empty, is put first instead of the root.
  std::string format_name(std::string_view frame_root = {}) const;

  // Equal for paths that match up to the owner, and, if the JDK declares all their fields, have the same entry class.
  std::string compute_key(bool ignores_thread_name = false) const;

  // A second path to most of the objects of the step at `index`, which does not pass through them or through their
  // collection. Empty if none is known.
  Steps find_other_path(int index) const;

  bool is_owned_by_library() const;
  bool is_queue() const;      // See HeapHolder.queue
  bool is_unbounded() const;  // See HeapHolder.unbounded

 private:
  void find_entries();
  bool is_internal_field(int index) const;
  int find_owner(int last_index) const;
  int find_start() const;
  std::optional<int> find_named_field(v1::ClassOrigin origin, int first_index) const;

  // The classes between the step at `first_index` and the entries, in reverse order.
  std::vector<TypeId> list_collection_types(int first_index) const;

  const FoldedHeap& heap_;
  const NameTable& names_;
  Steps steps_;
  std::vector<PathId> nodes_;  // The node that each step leads to
  std::optional<int> entry_;
  int owner_ = 0;
};

// The text of a step that has only this label.
std::string format_label(const Label& label);

}  // namespace jvmwatch::heap
