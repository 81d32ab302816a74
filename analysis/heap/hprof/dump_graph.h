#pragma once

#include "analysis/heap/hprof/object_sizes.h"

namespace jvmwatch::heap {

class DumpGraph final : public Graph {
 public:
  // The JNI global references at `sample_handles` are not roots: their objects become the samples. `command` is
  // for ClassOrigins. The hashes of arrays and the values of fields require `has_contents`, and that `source` outlives
  // the graph.
  DumpGraph(ByteSource& source, std::span<const uint64_t> sample_handles, std::string_view command,
            const Workers& workers, bool has_contents);

  ObjectInfo scan_object(ObjectId object, Buffer<Edge>& edges) const override;
  void scan_slice(ObjectId array, uint32_t slice, Buffer<Edge>& edges) const override;

  Frames read_stack(uint32_t thread) const override;

  // In dump_contents.cpp.
  std::string read_thread_name(uint32_t thread) const override;
  uint64_t get_object_bits(ObjectId first) const override;
  uint32_t get_array_length(ObjectId array) const override;
  uint64_t read_value_fields(ObjectId instance) const override;
  uint64_t hash_array_prefix(ObjectId array) const override;
  std::vector<uint64_t> hash_long_arrays(std::span<const ObjectId> arrays) const override;

  const Dump& get_dump() const { return dump_; }
  bool lacks_virtual_stacks() const;

 private:
  using Strings = std::unordered_map<ObjectId, std::string>;

  // What scan_object() needs of a Shape, in half a cache line.
  struct ScanLayout {
    const Shape::Reference* references;
    ObjectId class_object;  // kNone unless the class can be unloaded
    TypeId type;
    uint32_t bytes;  // Of an instance, or of one element of an array
    uint32_t reference_count;
    Shape::Kind kind;
    uint8_t words_before_slots;  // Of an instance
  };

  const uint32_t* get_record(ObjectId object) const { return &dump_.records.words[object]; }
  const Shape& get_shape(ObjectId object) const { return dump_.shapes[ObjectRecords::get_shape(*get_record(object))]; }

  template <typename GetLabel>
  void add_edges(const uint32_t* slots, size_t count, const GetLabel& get_label, Buffer<Edge>& edges) const;

  void add_layouts();
  void add_classes();
  void add_superclasses();
  void add_dumped_roots(const Strings& strings, std::span<const uint64_t> sample_handles);
  void add_class_values();
  void add_orphan_roots(std::string_view reason);

  // These two return the java.lang.String, if there is one.
  std::optional<ObjectId> find_thread_name(const DumpedRoot& root);
  std::optional<ObjectId> find_code_location(const DumpedClass& dumped);

  // The strings of those two for all threads and classes, in one pass over the file.
  Strings read_strings(ByteSource& source);
  void add_origins(const Strings& strings);
  std::unordered_map<uint32_t, std::string> get_thread_names(const Strings& strings);

  ByteSource& source_;
  std::unordered_map<uint32_t, std::string> exact_thread_names_;
  Dump dump_;
  std::optional<ObjectIndex> index_;  // Only during construction
  ResolvedReferences resolved_;
  ObjectSizes sizes_;
  Buffer<Edge> scratch_;
  std::vector<LabelId> code_location_fields_;  // From a protection domain to its file name
  std::vector<ScanLayout> layouts_;            // For each shape
};

}  // namespace jvmwatch::heap
