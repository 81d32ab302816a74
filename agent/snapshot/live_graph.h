#pragma once

#include "agent/hotspot/class_metadata.h"
#include "agent/snapshot/frame_roots.h"
#include "agent/snapshot/root_set.h"
#include "analysis/heap/analysis.h"

namespace jvmwatch {

// The JVM's heap, read in place: in a child process that was forked at a safepoint, or in a frozen JVM.
class LiveGraph final : public heap::Graph {
 public:
  // `reject_layout` is called if the heap contradicts the layout, and must not return. If `stacks` is null, the
  // holders have no threads or frames.
  LiveGraph(const ObjectLayout& layout, const ClassMetadata& metadata, const RootSet& handles, const JavaStacks* stacks,
            void (*reject_layout)(std::string_view reason));

  v1::HeapAnalysis analyze(const heap::AnalysisOptions& options);

  uintptr_t to_address(heap::ObjectId id) const { return layout_.heap_start + (id << 3); }
  heap::ObjectId to_object_id(uintptr_t object) const { return (object - layout_.heap_start) >> 3; }

  heap::ObjectInfo scan_object(heap::ObjectId id, Buffer<heap::Edge>& edges) const override;
  void scan_slice(heap::ObjectId array, uint32_t slice, Buffer<heap::Edge>& edges) const override;

  Frames read_stack(uint32_t thread) const override { return frame_roots_->read_stack(thread); }
  void add_virtual_thread_roots(heap::ObjectId thread) override;

  // In live_contents.cpp.
  std::string read_thread_name(uint32_t thread) const override;
  std::optional<heap::ObjectId> find_thread_object(uint32_t thread) const override;
  uint32_t get_array_length(heap::ObjectId array) const override;
  uint64_t read_value_fields(heap::ObjectId instance) const override;
  uint64_t hash_array_prefix(heap::ObjectId array) const override;
  std::vector<uint64_t> hash_long_arrays(std::span<const heap::ObjectId> arrays) const override;

 private:
  struct ReferenceField {
    uint32_t offset;
    heap::LabelId label;
  };

  struct ClassInfo {
    enum Kind : uint8_t { kInstance, kReferenceArray, kPrimitiveArray, kMirror, kDirectBuffer, kStackChunk };

    uintptr_t klass = 0;
    Kind kind{};
    uint8_t element_shift = 0;
    bool is_permanent = false;
    bool is_value_byte = false;
    heap::TypeId type = 0;
    uint32_t bytes = 0;
    uint32_t value_offset = 0;  // See heap::is_value_field()
    std::span<const ReferenceField> references;
    std::span<const ReferenceField> statics;
    std::optional<heap::LabelId> referent;
  };

  struct BufferFields {
    uint32_t capacity = 0;
    uint32_t attachment = 0;
    uint32_t descriptor = 0;
  };
  struct ChunkFields {
    uint32_t size = 0;
    uint32_t sp = 0;
    uint32_t flags = 0;
  };

  // Returns an empty slot if `klass` is not a known class.
  ClassInfo& find_slot(uintptr_t klass) const {
    size_t slot = klass * 0x9E3779B97F4A7C15 >> hash_shift_;
    while (class_table_[slot].klass != klass && class_table_[slot].klass != 0) {
      slot = (slot + 1) & (class_table_.size() - 1);
    }
    return class_table_[slot];
  }

  // Empty unless `array` is a primitive array.
  std::string_view get_array_contents(heap::ObjectId array) const;

  void check_layout(bool condition, std::string_view subject) const;
  // Returns the object that `pointer`, an arbitrary word, plausibly points to, or 0.
  uintptr_t resolve_ambiguous_pointer(uintptr_t pointer) const;

  void build_class_table(uintptr_t class_klass);
  void add_class_info(uintptr_t klass);
  void add_fields(ClassInfo& info, const ClassInfo& inherited);
  void record_special_field(const std::string& declaring_class, const ClassMetadata::Field& field);
  void add_classes(const RootSet& handles);
  void add_roots(const RootSet& handles);
  void add_frame_roots(bool lacks_locals);
  void add_supertypes(const ClassInfo& info);

  void add_edge(uintptr_t object, heap::LabelId label, Buffer<heap::Edge>& edges) const {
    if (object != 0) edges.push({to_object_id(object), label, 0});
  }
  void add_references(uintptr_t object, std::span<const ReferenceField> fields, Buffer<heap::Edge>& edges) const;
  void add_elements(uintptr_t first, uint32_t count, Buffer<heap::Edge>& edges) const;
  heap::ObjectInfo report_invalid_object() const;
  uint64_t scan_mirror(uintptr_t mirror, Buffer<heap::Edge>& edges) const;
  void scan_ambiguous_slots(AddressRange slots, Buffer<heap::Edge>& edges) const;
  AddressRange get_chunk_stack(uintptr_t chunk) const;
  void scan_zgc_chunk_slots(uintptr_t chunk, AddressRange slots, Buffer<heap::Edge>& edges) const;
  void scan_chunk_slots(uintptr_t chunk, AddressRange slots, Buffer<heap::Edge>& edges) const;
  uint64_t scan_stack_chunk(uintptr_t chunk, Buffer<heap::Edge>& edges) const;

  const ObjectLayout layout_;
  const ClassMetadata& metadata_;
  const JavaStacks* const stacks_;
  std::optional<FrameRoots> frame_roots_;  // Present with `stacks_`
  std::vector<uintptr_t> thread_objects_;  // For each thread of `frame_roots_`
  const std::span<const AddressRange> used_ranges_;
  void (*const reject_layout_)(std::string_view);
  Buffer<ClassInfo> class_table_;  // Open addressing, keyed by Klass address
  int hash_shift_ = 0;
  std::vector<std::vector<ReferenceField>> reference_lists_;
  Buffer<heap::Edge> scratch_;
  uint32_t loader_offset_ = 0;
  BufferFields buffer_;
  ChunkFields chunk_;
};

}  // namespace jvmwatch
