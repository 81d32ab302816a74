#pragma once

#include "analysis/heap/hprof/dump.h"
#include "analysis/heap/hprof/object_index.h"

namespace jvmwatch::heap {

// HPROF omits the in-memory size of objects, so the object layout is inferred from the gaps between addresses.
class ObjectSizes {
 public:
  ObjectSizes(const Dump& dump, const ObjectIndex& index);

  uint32_t get_reference_bytes() const { return layout_.reference_bytes; }
  uint32_t get_array_header_bytes() const { return layout_.array_header_bytes; }
  uint64_t align(uint64_t bytes) const { return layout_.align(bytes); }
  uint64_t get_instance_bytes(uint32_t shape) const { return instance_bytes_[shape]; }
  uint64_t get_class_bytes(const DumpedClass& dumped) const {
    return layout_.align(class_bytes_ + dumped.static_primitive_bytes +
                         dumped.static_reference_count * layout_.reference_bytes);
  }

 private:
  struct Layout {
    uint32_t header_bytes;
    uint32_t reference_bytes;
    uint32_t array_header_bytes;
    uint32_t alignment = 8;

    uint64_t align(uint64_t bytes) const { return (bytes + alignment - 1) & ~uint64_t{alignment - 1}; }
    uint64_t get_instance_bytes(const Shape& shape) const {
      return align(header_bytes + shape.primitive_bytes + shape.reference_field_count * reference_bytes);
    }
    uint64_t get_array_bytes(const Shape& shape, uint64_t length) const {
      return align(array_header_bytes + length * (shape.element_type == kReferenceType
                                                      ? reference_bytes
                                                      : get_primitive_size(shape.element_type)));
    }
  };

  Layout layout_{};
  std::vector<uint64_t> instance_bytes_;
  uint64_t class_bytes_ = 0;
};

}  // namespace jvmwatch::heap
