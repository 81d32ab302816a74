#pragma once

#include "analysis/heap/hprof/class_table.h"

namespace jvmwatch::heap {

// Converts the HPROF records of objects to ObjectRecords. Each thread needs its own.
class RecordEncoder {
 public:
  static constexpr int kAddressBits = 60;

  // `dump` gives the id size and `has_contents`.
  RecordEncoder(const Dump& dump, ClassTable& classes, ObjectRecords& output)
      : dump_(dump), classes_(classes), output_(output), instance_shapes_(kCacheSize), array_shapes_(kCacheSize) {}

  // Encodes the instances and arrays at the start of `bytes`, and returns their size in the file. That exceeds
  // `bytes.size()` if the last is a primitive array whose remaining contents are not needed. Stops, and never throws,
  // at a record that is incomplete, malformed, of an unknown class or of another kind.
  uint64_t encode_objects(std::string_view bytes, uint64_t file_offset) { return encode(bytes, file_offset, false); }

  // The same, but a primitive array counts even if the file ends within it.
  void encode_object(std::string_view bytes, uint64_t file_offset) { encode(bytes, file_offset, true); }

  void add_class(uint64_t address, uint32_t class_index, uint64_t file_offset);

  // For an array of any size. `read_elements` returns the ids of the next `count` elements. If it throws, the array
  // is omitted.
  void add_reference_array(uint64_t address, uint32_t shape, uint32_t length, uint64_t file_offset,
                           const std::function<const char*(uint32_t count)>& read_elements);

 private:
  static constexpr int kCacheBits = 12;
  static constexpr size_t kCacheSize = size_t{1} << kCacheBits;

  struct CachedShape {
    uint64_t class_address;
    const Shape* shape;
  };

  template <uint32_t kIdSize>
  class Run;

  uint64_t encode(std::string_view bytes, uint64_t file_offset, bool accepts_partial_array);
  void start_block_if_due(uint64_t file_offset);
  void add_entry(uint64_t address, uint32_t words_before_slots, uint64_t slot_count);

  const Dump& dump_;
  ClassTable& classes_;
  ObjectRecords& output_;
  Buffer<CachedShape> instance_shapes_;
  Buffer<CachedShape> array_shapes_;
};

}  // namespace jvmwatch::heap
