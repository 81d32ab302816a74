#pragma once

#include <map>
#include <unordered_map>

#include "agent/hotspot/heap_layout.h"
#include "agent/snapshot/hprof_encoder.h"
#include "agent/snapshot/live_graph.h"
#include "agent/snapshot/reachable_set.h"

namespace jvmwatch {

// Writes the reachable objects of a child process's heap in HPROF format. An object's id is its address, and a
// reference to an object that is omitted, such as a weak referent, is null.
class HprofWriter {
 public:
  // Finds the objects, and writes nothing yet. `should_redact` zeroes every primitive value.
  HprofWriter(LiveGraph& graph, const HeapLayout& layout, int descriptor, bool should_redact, UnixTime time);

  uint64_t get_object_count() const { return objects_.size(); }
  uint64_t get_truncated_array_count() const { return truncated_array_count_; }

  // Returns the size of the dump.
  uint64_t write_dump();

 private:
  struct Field {
    uint64_t name_id;
    uintptr_t offset;  // For a static field, its address
    uint8_t type;
  };

  struct Class {
    uintptr_t mirror = 0;
    ClassMetadata::Layout layout{};
    uint8_t element_type = 0;  // Of a primitive array
    uint32_t serial = 0;
    std::vector<Field> statics;
    std::vector<Field> fields;  // Its own, then those of each superclass
    size_t own_field_count = 0;
    uint32_t field_bytes = 0;
  };

  void record_object(heap::ObjectId id, heap::TypeId type, std::span<const heap::Edge> edges);
  uintptr_t filter_reference(uintptr_t object) const;
  uintptr_t read_mirror_field(uintptr_t mirror, std::string_view name) const;

  void load_classes();
  void load_fields(uintptr_t klass, Class& type);
  void write_stack_traces();
  void write_class(uintptr_t klass, const Class& type);
  void write_roots();
  void write_object(uintptr_t object);
  void write_array(uintptr_t array, const Class& type);
  void write_value(uintptr_t address, uint8_t type);

  LiveGraph& graph_;
  const ObjectLayout& layout_;
  const ClassMetadata& metadata_;
  const bool should_redact_;
  HprofEncoder encoder_;
  const heap::TypeId class_type_, virtual_thread_type_, chunk_type_;
  std::vector<uintptr_t> mirrors_;
  std::vector<heap::ObjectId> virtual_threads_, chunk_referents_;
  const ReachableSet objects_;  // Fills the three lists above

  std::vector<uintptr_t> klasses_;  // Each after its superclass
  std::unordered_map<uintptr_t, Class> classes_;
  std::map<uint32_t, std::string_view> mirror_fields_;  // The references in a java.lang.Class, by offset
  std::unordered_map<std::string, uint32_t> class_serials_;
  std::map<uint32_t, heap::ObjectId> stack_owners_;  // By Root::thread
  uint64_t truncated_array_count_ = 0;
};

}  // namespace jvmwatch
